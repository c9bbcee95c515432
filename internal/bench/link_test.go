package bench

import (
	"fmt"
	"testing"
	"time"

	"github.com/coder/acp-go-sdk"

	"github.com/codexacpremote/codex-acp-remote/internal/harness"
	"github.com/codexacpremote/codex-acp-remote/internal/scripted"
)

// BenchmarkSlowLink confirms with a clock what TestRoundTripBudgets counts. Each cell is the time that
// the latency adds, in round trips; the first column is the time with none.
func BenchmarkSlowLink(b *testing.B) {
	var times table
	latencies := []time.Duration{0, 50 * time.Millisecond, 300 * time.Millisecond}
	for _, mode := range []string{"auto", "full-access"} {
		for _, model := range []string{scripted.PlainModel, scripted.CodeModel} {
			s := newSite(b, model)
			s.workspace.Write("AGENTS.md", "Be brief.\n")
			s.workspace.Write(".agents/skills/tidy/SKILL.md", "---\nname: tidy\ndescription: Tidies up.\n---\nTidy up.\n")
			overLink(s, mode, func(string, time.Duration) {}) // makes Codex's databases
			for _, s.latency = range latencies {
				overLink(s, mode, func(row string, took time.Duration) { times.add(row, s.latency.String(), ms(took)) })
			}
		}
	}
	var trips table
	for _, row := range times.rows {
		base := times.median(row, "0s")
		trips.add(row, "With no latency (ms)", base)
		for _, latency := range latencies[1:] {
			trips.add(row, fmt.Sprint("Round trips at ", latency), (times.median(row, latency.String())-base)/ms(latency))
		}
	}
	trips.print("A turn that", "", "")
}

func overLink(s *site, mode string, record func(row string, took time.Duration)) {
	files := s.makeFiles(10)
	argv := []string{harness.Binary(s.b), "--mode", mode}
	d := s.launch(argv...)
	session := d.open(".")
	d.turn(session)
	record("is the first, with the start and the session's opening", time.Since(d.started))
	timed := func(row string, steps ...scripted.Step) {
		took, _ := d.turn(session, steps...)
		record(row, took)
	}
	timed("is empty")
	timed("runs a short command", scripted.Exec("cat "+files[0]))
	timed("calls read_file", scripted.ReadFile(files[0]))
	timed("patches 10 files", setLine(0, files...))
	timed("patches 1 file", setLine(1, files[0]))
	d.stop()

	d = s.launch(argv...)
	defer d.stop()
	d.call("session/resume", acp.ResumeSessionRequest{SessionId: session, Cwd: s.workspace.Dir}, nil)
	d.turn(session)
	timed("patches 10 files in a resumed thread", setLine(0, s.makeFiles(10)...))
	d.want("the patched file", s.workspace.Read(files[9]), "version 1")
}
