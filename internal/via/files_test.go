//go:build unix

package via

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/coder/acp-go-sdk"
	"golang.org/x/sync/errgroup"

	"github.com/codexacpremote/codex-acp-remote/internal/jsonrpc"
)

func randomText(size int) string {
	b := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(b)
	return string(b)
}

func (f *far) roundTrip(name, text string) error {
	if err := f.write(name, text); err != nil {
		return err
	}
	if disk, err := os.ReadFile(f.dir + "/" + name); err != nil || string(disk) != text {
		return fmt.Errorf("%q holds %d bytes that are not the %d written (%w)", name, len(disk), len(text), err)
	}
	if got, err := f.read(name); err != nil || got != text {
		return fmt.Errorf("read %d bytes of %q that are not the %d written (%w)", len(got), name, len(text), err)
	}
	return nil
}

func TestFilesKeepTheirBytesInParallel(t *testing.T) {
	files := map[string]string{
		"empty":                "",
		"-n":                   "-n",
		"it's a $(name) %s \\": "\ufeffa\r\nb\n\n\n",
		"line\nbreak é*":       "'; exit; '\\\n%s\\0 }\n",
		"nul":                  "a\x00b",
		"no nul":               strings.ReplaceAll(randomText(50_000), "\x00", ""),
		"just too long":        strings.Repeat("exit\n", maxInline/5+1),
		"large":                randomText(2 << 20),
	}
	eachShell(t, func(t *testing.T, f *far) {
		var g errgroup.Group
		for name, text := range files {
			g.Go(func() error { return f.roundTrip(name, text) })
		}
		for i := range 30 {
			g.Go(func() error { return f.roundTrip(fmt.Sprint(i), strings.Repeat(fmt.Sprintln(i), 100*i)) })
		}
		check(t, g.Wait())
		if f.server != nil && f.server.Connections() != 1 {
			t.Errorf("made %d connections", f.server.Connections())
		}
	})
}

func TestWriteKeepsModeAndLinks(t *testing.T) {
	eachShell(t, func(t *testing.T, f *far) {
		check(t, os.WriteFile(f.dir+"/real", []byte("a longer old text"), 0o700))
		check(t, os.Symlink("real", f.dir+"/link"))
		for _, text := range []string{"inline", "up\x00loaded"} {
			check(t, f.write("link", text))
			got, err := os.ReadFile(f.dir + "/real")
			check(t, err)
			info, err := os.Stat(f.dir + "/real")
			check(t, err)
			if string(got) != text || info.Mode() != 0o700 {
				t.Errorf("got %q with mode %v", got, info.Mode())
			}
		}
	})
}

func TestFileErrors(t *testing.T) {
	eachShell(t, func(t *testing.T, f *far) {
		f.fifo("fifo")
		check(t, os.Symlink("nowhere", f.dir+"/dangling"))
		for _, name := range []string{"missing", "no/such/folder", "dangling", "fifo/below"} {
			if _, err := f.read(name); jsonrpc.Code(err) != jsonrpc.CodeNotFound {
				t.Errorf("reading %s: %v", name, err)
			}
		}
		for _, text := range []string{"inline", "up\x00loaded"} {
			for _, name := range []string{".", "fifo"} {
				_, err := f.read(name)
				wantError(t, err, "not a regular file")
				wantError(t, f.write(name, text), "not a regular file")
			}
			wantError(t, f.write("no/folder", text), "no/folder: ")
		}
		wantError(t, f.write("a\x00b", ""), "not an absolute path")
		check(t, f.roundTrip("after", "still connected"))
	})
}

func TestForbiddenIsNotMissing(t *testing.T) {
	var before []string
	if os.Geteuid() == 0 {
		before = []string{"setpriv", "--bounding-set=-dac_override,-dac_read_search"}
	}
	f := reach(t, "dash", before...)
	if err := f.Connect(f.ctx); err != nil {
		t.Skipf("cannot give up root's access to files: %v", err)
	}
	check(t, os.Mkdir(f.dir+"/closed", 0))
	check(t, os.WriteFile(f.dir+"/secret", []byte("x"), 0))
	for _, name := range []string{"closed/a/b", "secret"} {
		_, err := f.read(name)
		wantError(t, err, "ermission denied")
	}
	wantError(t, f.write("secret", "y"), "ermission denied")
}

func TestReadLines(t *testing.T) {
	f := reach(t, "dash")
	check(t, f.write("f", "1\n2\r\n3\n4"))
	for want, req := range map[string]acp.ReadTextFileRequest{
		"2\r\n3\n": {Line: new(int64(2)), Limit: new(int64(2))},
		"3\n4":     {Line: new(int64(3)), Limit: new(int64(9))},
		"1\n":      {Limit: new(int64(1))},
		"":         {Line: new(int64(9))},
	} {
		req.Path = f.dir + "/f"
		if got, err := f.ReadTextFile(f.ctx, req); err != nil || got.Content != want {
			t.Errorf("got %q, %v; want %q", got.Content, err, want)
		}
	}
}

func TestCutWriteLeavesTheOldText(t *testing.T) {
	for _, shell := range []string{"dash", "bash", "busybox"} {
		// Of five lengths in a row, one cuts the quoted text where a word could end.
		for i, size := range []int{9000, 9000, 9000, 9000, 9000, 2 * maxInline} {
			cut := fmt.Sprintf(`dd bs=1 count=%d 2>/dev/null | "$@"`, len(farScript)+2000+i)
			f := reach(t, shell, "sh", "-c", cut, "sh")
			check(t, os.WriteFile(f.dir+"/f", []byte("old"), 0o600))
			if err := f.write("f", strings.Repeat("a'", size)); err == nil {
				t.Error("the write succeeded")
			}
			check(t, f.Close())
			if got, err := os.ReadFile(f.dir + "/f"); string(got) != "old" {
				t.Errorf("%s: the file holds %.20q, %v", shell, got, err)
			}
		}
	}
}

func BenchmarkFiles(b *testing.B) {
	for _, shell := range shells {
		for _, size := range []int{1000, maxInline, 5 << 20, 50 << 20} {
			text := strings.Repeat("some text\n", size/10)
			b.Run(fmt.Sprint(shell, "/write/", size), func(b *testing.B) {
				f := reach(b, shell)
				check(b, f.Connect(f.ctx))
				for b.Loop() {
					check(b, f.write("f", text))
				}
			})
			b.Run(fmt.Sprint(shell, "/read/", size), func(b *testing.B) {
				f := reach(b, shell)
				check(b, f.write("f", text))
				for b.Loop() {
					_, err := f.read("f")
					check(b, err)
				}
			})
		}
	}
}
