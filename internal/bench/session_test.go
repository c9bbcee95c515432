package bench

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/coder/acp-go-sdk"

	"github.com/codexacpremote/codex-acp-remote/internal/scripted"
)

var churn = flag.Int("sessions", 1000, "how many sessions BenchmarkSessions/memory opens and closes")

// sessionRuns is how many fresh agents are timed for each figure.
const sessionRuns = 5

func BenchmarkSessions(b *testing.B) {
	b.Run("list", listAndLoad)
	b.Run("replay", replay)
	b.Run("delete", deletion)
	b.Run("memory", sessionMemory)
}

func (d *driver) timed(method string, params, result any) float64 {
	d.b.Helper()
	began := time.Now()
	d.call(method, params, result)
	return ms(time.Since(began))
}

func (d *driver) closeSession(id acp.SessionId) {
	d.call("session/close", acp.CloseSessionRequest{SessionId: id}, nil)
}

// startIdle returns an agent whose Codex is up, so that its start is in no figure.
func (s *site) startIdle() *driver {
	d := s.start()
	d.call("auth/status", struct{}{}, nil)
	return d
}

// timeLoad wants the replay to hold so many deltas.
func (d *driver) timeLoad(id acp.SessionId, deltas int) float64 {
	took := d.timed("session/load", acp.LoadSessionRequest{SessionId: id, Cwd: d.workspace.Dir, McpServers: []acp.McpServer{}}, nil)
	if got := d.streamed.Swap(0); got != int64(deltas) {
		d.b.Fatalf("%d of %d messages were replayed", got, deltas)
	}
	return took
}

func listAndLoad(b *testing.B) {
	var results table
	for column, n := range []int{1000, 100_000} {
		record := func(row string, took float64) { results.add(row, []string{"1,000", "100,000"}[column], took) }
		s := newSite(b, scripted.CodeModel)
		d := s.start()
		id := d.open(".")
		d.turn(id, scripted.Text(delta))
		d.stop()
		path := filepath.Join(s.machine.CodexHome, "sessions", "manifest.jsonl")
		oldest, err := os.ReadFile(path)
		must(b, err)
		timePage := func(cwd *string, want int) float64 {
			var page acp.ListSessionsResponse
			took := d.timed("session/list", acp.ListSessionsRequest{Cwd: cwd}, &page)
			if len(page.Sessions) != want {
				b.Fatalf("the page has %d sessions, want %d", len(page.Sessions), want)
			}
			return took
		}
		for range sessionRuns {
			d = s.startIdle()
			must(b, os.WriteFile(path, appendRecords(oldest, n-1, true), 0o600))
			record("First page", timePage(nil, 50))
			record("Page of the oldest session's folder", timePage(&s.workspace.Dir, 1))
			record("Load the oldest", d.timeLoad(id, 1))
			record("New session", d.timed("session/new", acp.NewSessionRequest{Cwd: s.workspace.Dir, McpServers: []acp.McpServer{}}, nil))
			must(b, os.WriteFile(path, appendRecords(nil, n, false), 0o600))
			record("First page of the fork's manifest", timePage(nil, 50))
			d.stop()
		}
	}
	results.print("With so many sessions saved (ms)", "", "")
}

// appendRecords adds sessions of other folders to a manifest. The fork's lines are not stamped to the microsecond.
func appendRecords(manifest []byte, n int, stamped bool) []byte {
	manifest, now := slices.Clone(manifest), time.Now()
	for i := range n {
		id := fmt.Sprintf("00000000-0000-4000-8000-%012d", i)
		manifest = fmt.Appendf(manifest, `{"version":1,"session_id":%q,"conversation_id":%[1]q,"rollout_path":"/home/dev/.codex/sessions/2026/01/02/rollout-2026-01-02T03-04-05-%[1]s.jsonl",`+
			`"cwd":"/srv/project-%d","model_id":"gpt-5.5/medium","mode_id":"auto","reasoning_effort":"medium","title":"Mend the failing test","last_updated":%d`, id, i%100, now.Unix())
		if stamped {
			manifest = fmt.Appendf(manifest, `,"last_updated_us":%d`, now.UnixMicro()+int64(i))
		}
		manifest = append(manifest, "}\n"...)
	}
	return manifest
}

func replay(b *testing.B) {
	const together = 20
	var results table
	for column, calls := range []int{200, 2000} {
		s := newSite(b, scripted.PlainModel)
		d := s.start()
		id := d.open(".")
		step := scripted.Together(append([]scripted.Step{scripted.Text(delta)}, slices.Repeat([]scripted.Step{scripted.Exec("seq 30")}, together)...)...)
		for range calls / together {
			_, script := d.turn(id, step)
			d.want("the last output", script.Outputs()[together-1].Text, "30")
		}
		d.stop()
		for range sessionRuns {
			d = s.startIdle()
			name := []string{"200", "2,000"}[column]
			results.add("Load, with Codex's own resume", name, d.timeLoad(id, calls/together))
			results.add("Replay alone", name, d.timeLoad(id, calls/together))
			d.stop()
		}
	}
	results.print("With so many tool calls (ms)", "2,000", "200")
}

func deletion(b *testing.B) {
	var results table
	for _, n := range []int{1, 100} {
		s := newSite(b, scripted.CodeModel)
		for range sessionRuns {
			d := s.start()
			ids, took := make([]acp.SessionId, n), 0.0
			for i := range ids {
				ids[i] = d.open(".")
				d.turn(ids[i], scripted.Text(delta))
				d.closeSession(ids[i])
			}
			for _, id := range ids {
				took += d.timed("session/delete", acp.DeleteSessionRequest{SessionId: id}, nil)
			}
			results.add("Delete, one after another", fmt.Sprint(n), took)
			if left, _ := filepath.Glob(filepath.Join(s.machine.CodexHome, "sessions/*/*/*/*.jsonl")); len(left) > 0 {
				b.Fatalf("%d transcripts are left", len(left))
			}
			d.stop()
		}
	}
	results.print("So many sessions (ms)", "100", "1")
}

func sessionMemory(b *testing.B) {
	var results table
	openAndClose(&results, newSite(b, scripted.CodeModel))
	logging := newSite(b, scripted.CodeModel)
	var logged table
	openAndClose(&logged, logging, "-c", "log_dir="+logging.machine.CodexHome)
	for _, column := range logged.columns {
		results.add("Codex, if its diagnostic log is on (MB)", column, logged.median("Codex: anonymous memory (MB)", column))
	}
	results.print("After so many sessions were opened and closed", "", "")
}

// openAndClose plays a turn with a command in each session.
func openAndClose(results *table, s *site, flags ...string) {
	b, d := s.b, s.start(flags...)
	defer d.stop()
	for n := 1; n <= *churn; n++ {
		id := d.open(".")
		_, script := d.turn(id, echoes(1)...)
		d.want("the output", script.Outputs()[0].Text, "42")
		if d.closeSession(id); n%max(1, *churn/5) != 0 && n != *churn/10 {
			continue
		}
		for _, p := range s.machine.Processes() {
			name := "Codex's helpers"
			if p.PID == d.cmd.Process.Pid {
				name = "The agent"
			} else if slices.Contains(p.Args, "app-server") {
				name = "Codex"
			} else if !strings.Contains(p.Args[0], "codex") {
				continue
			}
			of := driver{site: s, cmd: &exec.Cmd{Process: &os.Process{Pid: p.PID}}}
			files, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", p.PID))
			must(b, err)
			results.add(name+": anonymous memory (MB)", fmt.Sprint(n), of.procValue("status", "\nRssAnon:")/1000)
			results.add(name+": open files", fmt.Sprint(n), float64(len(files)))
		}
	}
	before := d.cpu()
	time.Sleep(time.Second)
	fmt.Printf("\nIn the second after the last close, the agent used %.1f ms of processor time.\n", ms(d.cpu()-before))
}
