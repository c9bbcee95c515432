package shell

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestSafePath(t *testing.T) {
	root, other := filepath.Join(t.TempDir(), "it's here"), t.TempDir()
	if err := os.Symlink(t.TempDir(), root); err != nil {
		t.Fatal(err)
	}
	target, _ := os.Readlink(root)
	eachShell(t, func(t *testing.T, shell []string) {
		for given, want := range map[string]string{
			"/usr/bin:/bin":                           "/usr/bin:/bin",
			"/a b:/*:/usr/bin:":                       "/a b:/*:/usr/bin",
			":.:./bin:bin:~/bin::/usr/bin:..":         "/usr/bin",
			target + ":/usr/bin:" + other + "/.":      "/usr/bin",
			root + "/:" + root + "/bin:" + "/usr/bin": root + "/bin:/usr/bin",
			".": "/usr/bin:/bin",
			"":  "/usr/bin:/bin",
		} {
			script := "PATH=" + Quote(given) + "; " + SafePath([]string{root, other}) + `printf '%s\n' "$PATH"; ` + WithOwnPath + `/usr/bin/printenv PATH`
			out, err := tree{t, t.TempDir()}.run(shell, script)
			safe, own, _ := strings.Cut(strings.TrimSuffix(out, "\n"), "\n")
			if err != nil || safe != want || own != given && given != "" {
				t.Errorf("%q became %q, and came back as %q: %v", given, safe, own, err)
			}
		}
	})
}
