package shell

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestSafePath(t *testing.T) {
	root, err := os.Getwd()
	if err != nil {
		t.Fatal(err)
	}
	link := filepath.Join(t.TempDir(), "it's here")
	if err := os.Symlink("/etc", link); err != nil {
		t.Fatal(err)
	}
	eachShell(t, func(t *testing.T, shell []string) {
		for given, want := range map[string]string{
			"/usr/bin:/bin":                               "/usr/bin:/bin",
			"/a b:/*:/usr/bin:":                           "/a b:/*:/usr/bin",
			":.:./bin:bin:~/bin::/usr/bin:..":             "/usr/bin",
			"/etc:/usr/bin:" + root + "/.":                "/usr/bin",
			"/etc/:/etc/bin:/usr/bin":                     "/etc/bin:/usr/bin",
			"/tmp:/tmp/a:/tmpfs:/t m/p:/t m/p/b:/usr/bin": "/tmpfs:/usr/bin",
			".": "/usr/bin:/bin",
			"":  "/usr/bin:/bin",
		} {
			script := "TMPDIR='/t m/p/' PATH=" + Quote(given) + "; " + SafePath([]string{root, link}) + `printf '%s\n' "$PATH"; ` + WithOwnPath + `/usr/bin/printenv PATH`
			out, err := tree{t, t.TempDir()}.run(shell, script)
			safe, own, _ := strings.Cut(strings.TrimSuffix(out, "\n"), "\n")
			if err != nil || safe != want || own != given && given != "" {
				t.Errorf("%q became %q, and came back as %q: %v", given, safe, own, err)
			}
		}
	})
}
