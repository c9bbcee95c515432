//go:build unix

package via

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/coder/acp-go-sdk"
)

func TestCommands(t *testing.T) {
	eachShell(t, func(t *testing.T, f *far) {
		f.expect(f.start(`echo out; echo err >&2; echo again >/dev/stderr; printf '\000\377\r'; exit 7`), "out\nerr\nagain\n\x00\xff\r", 7)
		f.expect(f.start(`cat; pwd`), f.dir+"\n", 0)
		f.expect(f.start(`true`), "", 0)
		for signal, code := range map[string]int64{"HUP": 129, "INT": 130, "PIPE": 141, "TERM": 143} {
			f.expect(f.start("kill -"+signal+" $$; echo ignored"), "", code)
		}
		f.expect(f.start(`for n in 3 4 5; do (eval "true >&$n") 2>/dev/null && echo $n; done; env | grep ^via_`), "", 1)

		value := strings.ReplaceAll(randomText(100_000), "\x00", "")
		env := []acp.EnvVariable{{Name: "A", Value: value}, {Name: "via_dir", Value: "x\n"}, {Name: "EMPTY"}}
		f.expect(f.start(`printf %s "$A$via_dir${EMPTY-unset}"`, env...), value+"x\n", 0)
		f.expect(f.start(`echo "${A-unset}"`), "unset\n", 0)
	})
}

func TestCommandsThatCannotStart(t *testing.T) {
	eachShell(t, func(t *testing.T, f *far) {
		for want, req := range map[string]acp.CreateTerminalRequest{
			"no-such-program": {Command: "no-such-program"},
			"/no/such/folder": {Command: "true", Cwd: new("/no/such/folder")},
		} {
			resp, err := f.CreateTerminal(f.ctx, req)
			check(t, err)
			if output, code := f.finish(resp.TerminalId); code == 0 || !strings.Contains(output, want) {
				t.Errorf("got %q and code %d, want a failure with %q", output, code, want)
			}
		}
		_, err := f.CreateTerminal(f.ctx, acp.CreateTerminalRequest{Command: "true", Env: []acp.EnvVariable{{Name: "a;b"}}})
		wantError(t, err, "a;b")
		_, err = f.CreateTerminal(f.ctx, acp.CreateTerminalRequest{Command: "a\x00"})
		wantError(t, err, "NUL")
	})
}

func TestCommandsRunSideBySide(t *testing.T) {
	eachShell(t, func(t *testing.T, f *far) {
		var ids []acp.TerminalId
		for i := range 20 {
			f.fifo(fmt.Sprint(i))
			ids = append(ids, f.start(fmt.Sprintf("echo before; cat %d", i)))
		}
		f.until("the first output is seen", func() bool { return f.output(ids[0]).Output == "before\n" })
		if status := f.output(ids[0]).ExitStatus; status != nil {
			t.Errorf("a running command has status %+v", status)
		}
		for i := 19; i >= 0; i-- {
			f.expect(f.start(fmt.Sprintf("echo %d >./%d", i, i)), "", 0)
			f.output(ids[i]) // races with the end
			f.expect(ids[i], fmt.Sprintf("before\n%d\n", i), 0)
		}
	})
}

func TestKillReleaseAndClose(t *testing.T) {
	eachShell(t, func(t *testing.T, f *far) {
		id := f.start("exec sleep 100") // killed as early as can be
		_, err := f.KillTerminal(f.ctx, acp.KillTerminalRequest{TerminalId: id})
		check(t, err)
		f.expect(id, "", 143)
		_, err = f.TerminalOutput(f.ctx, acp.TerminalOutputRequest{TerminalId: id})
		wantError(t, err, "no such terminal")

		id, awaitDeath := f.sleeper("released")
		cancelled, cancel := context.WithCancel(f.ctx)
		cancel()
		if _, err := f.WaitForTerminalExit(cancelled, acp.WaitForTerminalExitRequest{TerminalId: id}); !errors.Is(err, context.Canceled) {
			t.Errorf("a cancelled wait returned %v", err)
		}
		f.release(id)
		awaitDeath()

		_, awaitDeath = f.sleeper("closed")
		check(t, f.Close())
		awaitDeath()
		wantError(t, f.Connect(f.ctx), "closed")
	})
}

func TestExitIsSeenWhileAChildKeepsTheOutput(t *testing.T) {
	eachShell(t, func(t *testing.T, f *far) {
		fifo := f.fifo("fifo")
		f.expect(f.start("cat fifo & echo started; exit 3"), "started\n", 3)
		check(t, f.Close())
		check(t, os.WriteFile(fifo, nil, 0))
	})
}

func TestLongOutputKeepsItsTailInLittleSpace(t *testing.T) {
	var want strings.Builder
	for i := range 200_000 {
		fmt.Fprintln(&want, i+1)
	}
	eachShell(t, func(t *testing.T, f *far) {
		id := f.start(`dd if=/dev/zero bs=1048576 count=100 2>/dev/null; du -sk "$TMPDIR" >used; seq 200000`)
		_, err := f.WaitForTerminalExit(f.ctx, acp.WaitForTerminalExitRequest{TerminalId: id})
		check(t, err)
		if !f.output(id).Truncated {
			t.Error("the output is not marked as truncated")
		}
		f.expect(id, want.String()[want.Len()-1<<20:], 0)
		used, err := f.read("used")
		check(t, err)
		if kib, err := strconv.Atoi(strings.Fields(used)[0]); err != nil || kib > 35<<10 {
			t.Errorf("the far side used %q KiB", used)
		}
	})
}

func BenchmarkCommand(b *testing.B) {
	for _, shell := range shells {
		for name, script := range map[string]string{"short": "echo hello", "1GB": "dd if=/dev/zero bs=1000000 count=1000"} {
			b.Run(shell+"/"+name, func(b *testing.B) {
				f := reach(b, shell)
				check(b, f.Connect(f.ctx))
				for b.Loop() {
					f.finish(f.start(script))
				}
			})
		}
	}
}
