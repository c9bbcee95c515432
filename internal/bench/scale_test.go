package bench

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/coder/acp-go-sdk"

	"github.com/codexacpremote/codex-acp-remote/internal/harness"
	"github.com/codexacpremote/codex-acp-remote/internal/scripted"
	"github.com/codexacpremote/codex-acp-remote/internal/shell"
	"github.com/codexacpremote/codex-acp-remote/internal/sshtest"
)

var only = flag.String("only", "", "run only the jobs of BenchmarkScale whose names hold this")

// A job is timed at its usual size and at ten times that.
type job struct {
	name  string
	usual int
	run   func(s *site, size int, record func(measure string, value float64))
}

var jobs = []job{
	{"a file of 5 MB", 5_000_000, bigFile},
	{"a patch of 200 files", 200, patchMany()},
	{"50 skills in a deep folder", 50, manySkills},
	{"50 sessions prompting at once", 50, manySessions},
	{"10 commands where logging in takes 300 ms", 10, slowLogin},
	{"10 commands", 10, commands()},
	{"10 commands with --native-shell", 10, commands(nativeShell)},
	{"10 commands with --via ssh", 10, commands(viaSSH)},
	{"a patch of 20 files with --native-shell", 20, patchMany(nativeShell)},
	{"a patch of 20 files with --via ssh", 20, patchMany(viaSSH)},
	{"10 MB of output", 10_000_000, flood},
	{"`run` with 10 commands", 10, runCommand},
	{"3,000 deltas to a slow reader", 3000, slowReader},
}

func BenchmarkScale(b *testing.B) {
	var results table
	for _, j := range jobs {
		if !strings.Contains(j.name, *only) {
			continue
		}
		for column, size := range []int{j.usual, 10 * j.usual} {
			s := newSite(b, scripted.CodeModel)
			d := s.start()
			d.turn(d.open(".")) // makes Codex's databases
			d.stop()
			j.run(s, size, func(measure string, value float64) {
				results.add(j.name+": "+measure, []string{"Usual", "Ten times"}[column], value)
			})
		}
	}
	results.print("Job", "Ten times", "Usual")
}

func (s *site) start(flags ...string) *driver {
	return s.launch(append([]string{harness.Binary(s.b), "--mode", "full-access"}, flags...)...)
}

// ready starts the agent, with the flags that each of more returns, and plays a session's first turn.
func (s *site) ready(more ...func(*site) []string) (*driver, acp.SessionId) {
	var flags []string
	for _, f := range more {
		flags = append(flags, f(s)...)
	}
	d := s.start(flags...)
	session := d.open(".")
	d.turn(session)
	return d, session
}

func nativeShell(*site) []string { return []string{"--native-shell"} }

func viaSSH(s *site) []string { return []string{"--via", shell.Join(sshtest.Start(s.b)...)} }

func bigFile(s *site, size int, record func(string, float64)) {
	var text strings.Builder
	for i := 0; text.Len() < size-100; i++ {
		fmt.Fprintf(&text, "line %d of a large file, with some \"text\" to fill it\n", i)
	}
	s.workspace.Write("big.txt", text.String()+"version 0\n")
	d, session := s.ready()
	defer d.stop()
	took, script := d.turn(session, scripted.ReadFile("big.txt"))
	d.want("what was read", script.Outputs()[0].Text, "line 7 ")
	record("read (ms)", ms(took))
	took, script = d.turn(session, setLine(0, "big.txt"))
	d.want("the file, after "+script.Outputs()[0].Text, s.workspace.Read("big.txt")[text.Len():], "version 1")
	record("patch (ms)", ms(took))
	record("peak memory (MB)", d.peakMemory())
}

func patchMany(flags ...func(*site) []string) func(*site, int, func(string, float64)) {
	return func(s *site, n int, record func(string, float64)) {
		files := s.makeFiles(n)
		d, session := s.ready(flags...)
		defer d.stop()
		took, script := d.turn(session, setLine(0, files...))
		d.want("the last file, after "+script.Outputs()[0].Text, s.workspace.Read(files[n-1]), "version 1")
		record("turn (ms)", ms(took))
	}
}

func manySkills(s *site, n int, record func(string, float64)) {
	const deep = "a/b/c/d/e/f/g/h"
	s.workspace.Sh("git init -q; mkdir -p " + deep)
	for i := range n {
		s.workspace.Write(fmt.Sprintf("a/b/.agents/skills/s%d/SKILL.md", i), fmt.Sprintf("---\nname: skill-%d\ndescription: Helps.\n---\nHelp.\n", i))
	}
	d := s.start()
	defer d.stop()
	_, script := d.turn(d.open(deep), scripted.Text("Hello."))
	record("start to first reply (ms)", ms(time.Since(d.started)))
	d.want("the first request", script.Requests()[0].Text(), "skill-1")
}

func manySessions(s *site, n int, record func(string, float64)) {
	d, _ := s.ready()
	defer d.stop()
	began := time.Now()
	var all sync.WaitGroup
	for range n {
		all.Go(func() {
			if _, script := d.turn(d.open("."), scripted.Exec("echo $((6 * 7))")); len(script.Outputs()) == 0 || script.Outputs()[0].Text != "42\n" {
				s.b.Errorf("a command gave %+v", script.Outputs())
			}
		})
	}
	all.Wait()
	record("open, and run a command (ms)", ms(time.Since(began)))
	record("peak memory (MB)", d.peakMemory())
}

func echoes(n int) []scripted.Step {
	return slices.Repeat([]scripted.Step{scripted.Exec("echo $((6 * 7))")}, n)
}

func commands(flags ...func(*site) []string) func(*site, int, func(string, float64)) {
	return func(s *site, n int, record func(string, float64)) {
		d, session := s.ready(flags...)
		defer d.stop()
		took, script := d.turn(session, echoes(n)...)
		d.want("the last output", script.Outputs()[n-1].Text, "42")
		record("turn (ms)", ms(took))
	}
}

func slowLogin(s *site, n int, record func(string, float64)) {
	must(s.b, os.WriteFile(s.workspace.Home+"/.bash_profile", []byte("sleep 0.3\n"), 0o600))
	commands()(s, n, record)
}

func flood(s *site, size int, record func(string, float64)) {
	d, session := s.ready()
	defer d.stop()
	took, script := d.turn(session, scripted.Exec(fmt.Sprintf("yes 'some output' | head -c %d; echo the end", size)))
	d.want("the output", script.Outputs()[0].Text, "the end")
	record("turn (ms)", ms(took))
	record("peak memory (MB)", d.peakMemory())
}

func runCommand(s *site, n int, record func(string, float64)) {
	s.machine.Model.Script("Count.", append(echoes(n), scripted.Text("Counted."))...)
	began := time.Now()
	out, err := s.machine.Command(harness.Binary(s.b), "run", "--mode", "full-access", "--cwd", s.workspace.Dir, "Count.").CombinedOutput()
	if err != nil || !strings.Contains(string(out), "Counted.") {
		s.b.Fatalf("%v: %s", err, out)
	}
	record("start to exit (ms)", ms(time.Since(began)))
}

func slowReader(s *site, n int, record func(string, float64)) {
	s.readDelay = time.Millisecond
	d, session := s.ready()
	defer d.stop()
	took, _ := d.turn(session, scripted.Text(slices.Repeat([]string{delta}, n)...))
	if got := d.streamed.Load(); got != int64(n) {
		s.b.Fatalf("%d of %d deltas arrived", got, n)
	}
	record("turn (ms)", ms(took))
	record("peak memory (MB)", d.peakMemory())
}
