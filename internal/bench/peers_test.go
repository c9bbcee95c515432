package bench

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/coder/acp-go-sdk"

	"github.com/codexacpremote/codex-acp-remote/internal/harness"
	"github.com/codexacpremote/codex-acp-remote/internal/scripted"
)

var rounds = flag.Int("rounds", 11, "runs of each adapter")

type adapter struct {
	name, fullAccess string
	argv             []string
}

// adapters returns ours and the peers that are installed. Zed's has its own, older Codex linked in.
func adapters(b *testing.B) []adapter {
	all := []adapter{{"Ours", "full-access", []string{harness.Binary(b)}}}
	node := harness.Repo(b, ".cache/node22/bin/node")
	modules := harness.Repo(b, "tools/peers/node_modules")
	if _, err := os.Stat(node); err == nil {
		all = append(all, adapter{"Official", "agent-full-access", []string{node, modules + "/@agentclientprotocol/codex-acp/dist/index.js"}})
	}
	if found, _ := filepath.Glob(modules + "/@zed-industries/codex-acp-*/bin/codex-acp"); len(found) > 0 {
		all = append(all, adapter{"Zed's", "full-access", found[:1]})
	}
	return all
}

// BenchmarkPeers takes turns between the adapters, so that they share the machine's moods.
func BenchmarkPeers(b *testing.B) {
	all := adapters(b)
	var sites []*site
	for range all {
		s := newSite(b, scripted.PlainModel)
		s.workspace.Write("AGENTS.md", "Be brief.\n")
		s.workspace.Write(".agents/skills/tidy/SKILL.md", "---\nname: tidy\ndescription: Tidies up.\n---\nTidy up.\n")
		s.workspace.Sh("git init -q")
		sites = append(sites, s)
	}
	var results, warmUp table
	for round := range *rounds + 1 {
		for i, a := range all {
			into := &results
			if round == 0 { // it makes Codex's databases, and fills the system's caches
				into = &warmUp
			}
			measure(sites[i], a, func(row string, value float64) { into.add(row, a.name, value) })
		}
	}
	results.print("Measure", "Ours", "Official")
}

func measure(s *site, a adapter, record func(row string, value float64)) {
	const deltas, repeats = 5000, 5
	files := s.makeFiles(1)
	d := s.launch(a.argv...)
	defer d.stop()
	session := d.open(".")
	record("Start to session ready (ms)", ms(time.Since(d.started)))
	_, first := d.turn(session, scripted.Text("Hello."))
	record("Start to the end of the first reply (ms)", ms(time.Since(d.started)))
	d.want("the first request", first.Requests()[0].Text(), "Be brief.")
	record("The adapter's own memory, PSS (MB)", d.memory())

	d.call("session/set_mode", acp.SetSessionModeRequest{SessionId: session, ModeId: acp.SessionModeId(a.fullAccess)}, nil)
	d.turn(session, scripted.Exec("true")) // takes the change of mode
	for i := range repeats {
		took, _ := d.turn(session, scripted.Text("Hello."))
		record("An empty turn (ms)", ms(took))
		took, script := d.turn(session, scripted.Exec("echo $((6 * 7))"))
		d.want("the command's output", script.Outputs()[0].Text, "42")
		record("A turn with a short command (ms)", ms(took))
		took, _ = d.turn(session, setLine(i, files...))
		record("A turn with a small patch (ms)", ms(took))
	}
	d.want("the patched file", s.workspace.Read(files[0]), "version 5")

	cpu := d.cpu()
	took, _ := d.turn(session, scripted.Text(slices.Repeat([]string{delta}, deltas)...))
	record("The adapter's own CPU for 5,000 deltas (ms)", ms(d.cpu()-cpu))
	record("Wall time for 5,000 deltas (ms)", ms(took))
	if got := d.streamed.Load(); got != deltas {
		s.b.Fatalf("%s streamed %d deltas", a.name, got)
	}
}
