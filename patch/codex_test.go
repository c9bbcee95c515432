package patch

import (
	"errors"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/codexacpremote/codex-acp-remote/internal/testenv"
)

// codex runs the real Codex as its standalone apply_patch program.
type codex struct{ program, dir string }

func findCodex(t *testing.T) codex {
	t.Helper()
	program := os.Getenv("CODEX_PATH")
	if program == "" {
		found, _ := filepath.Glob("../tools/node_modules/@openai/codex-*/vendor/*/bin/codex")
		if len(found) == 0 {
			testenv.Missing(t, "Codex")
		}
		program = found[0]
	}
	must := func(path string, err error) string {
		if err != nil {
			t.Fatal(err)
		}
		return path
	}
	program = must(filepath.Abs(must(exec.LookPath(program))))
	// npm's launcher starts Node for every case, so go straight to what it runs.
	pkg := filepath.Dir(filepath.Dir(must(filepath.EvalSymlinks(program))))
	for _, scope := range []string{filepath.Dir(pkg), filepath.Join(pkg, "node_modules", "@openai")} {
		if found, _ := filepath.Glob(filepath.Join(scope, "codex-*/vendor/*/bin/codex")); len(found) == 1 {
			program = found[0]
		}
	}
	return codex{program, must(filepath.EvalSymlinks(t.TempDir()))}
}

// run returns the files after Codex has patched them, and its error if any,
// worded as its tool would word it.
func (c codex) run(t *testing.T, files map[string]string, text string) (map[string]string, string) {
	t.Helper()
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(c.dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	cmd := exec.CommandContext(t.Context(), c.program, "--codex-run-as-apply-patch", text)
	cmd.Dir = c.dir
	failure := ""
	var exit *exec.ExitError
	if _, err := cmd.Output(); errors.As(err, &exit) {
		failure = strings.NewReplacer(
			c.dir+string(filepath.Separator), "",
			"Invalid patch: ", "invalid patch: ",
			"No files were modified.", "patch rejected: empty patch",
		).Replace(strings.TrimSuffix(string(exit.Stderr), "\n"))
		if rest, ok := strings.CutPrefix(failure, "Invalid patch hunk on line "); ok {
			failure = "invalid hunk at line " + strings.Replace(rest, ":", ",", 1)
		}
	} else if err != nil {
		t.Fatal(err)
	}
	after := readTree(t, c.dir)
	for name := range after {
		if err := os.Remove(filepath.Join(c.dir, name)); err != nil {
			t.Fatal(err)
		}
	}
	return after, failure
}

func readTree(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	root := os.DirFS(dir)
	err := fs.WalkDir(root, ".", func(path string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		data, err := fs.ReadFile(root, path)
		files[path] = string(data)
		return err
	})
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		t.Fatal(err)
	}
	return files
}

// applyAll returns files with a whole patch applied, or as they were if it fails.
func applyAll(files map[string]string, text string) (map[string]string, error) {
	ops, err := Parse(text)
	if err != nil {
		return files, err
	}
	after := maps.Clone(files)
	for _, op := range ops {
		old, exists := after[op.Path]
		if !exists && op.Kind != Add {
			return files, fs.ErrNotExist
		}
		updated, err := op.Apply(old)
		if err != nil {
			return files, err
		}
		delete(after, op.Path)
		if op.MoveTo != "" {
			after[op.MoveTo] = updated
		} else if op.Kind != Delete {
			after[op.Path] = updated
		}
	}
	return after, nil
}

func TestScenarios(t *testing.T) {
	patches, _ := filepath.Glob("../../shared/apply-patch-scenarios/*/patch.txt")
	if len(patches) == 0 {
		t.Skip("Codex's scenarios are not in ../shared/apply-patch-scenarios")
	}
	failing := []string{"005", "006", "007", "008", "009", "012", "013", "015"}
	for _, path := range patches {
		dir := filepath.Dir(path)
		t.Run(filepath.Base(dir), func(t *testing.T) {
			tree := readTree(t, dir)
			got, err := applyAll(readTree(t, filepath.Join(dir, "input")), tree["patch.txt"])
			if number, _, _ := strings.Cut(filepath.Base(dir), "_"); slices.Contains(failing, number) {
				if err == nil {
					t.Fatal("the patch was accepted")
				}
			} else if want := readTree(t, filepath.Join(dir, "expected")); err != nil || !maps.Equal(got, want) {
				t.Fatalf("got %q, %v; want %q", got, err, want)
			}
		})
	}
}

// randomChunks returns chunks that mostly fit text, though often only loosely.
func randomChunks(r *rand.Rand, text string) string {
	lines := split(Plain(text))
	quote := func() string {
		if len(lines) == 0 || r.IntN(15) == 0 {
			return pick(r, "", awkwardLine(r))
		}
		line := strings.TrimSuffix(lines[0], "\n")
		lines = lines[1:]
		return pick(r, line, line, line+" ", strings.TrimSpace(line), foldPunctuation(line))
	}
	var out []string
	for range 1 + r.IntN(3) {
		lines = lines[min(r.IntN(2), len(lines)):]
		if r.IntN(4) == 0 {
			out = append(out, "@@ "+quote())
		} else {
			out = append(out, "@@")
		}
		for range 1 + r.IntN(3) {
			if prefix := pick(r, " ", "-", "+"); prefix == "+" {
				out = append(out, prefix+awkwardLine(r))
			} else {
				out = append(out, prefix+quote())
			}
		}
		if r.IntN(8) == 0 {
			out = append(out, "")
		}
		if r.IntN(8) == 0 {
			out = append(out, endOfFileMarker)
		}
	}
	return strings.Join(out, "\n")
}

func TestApplyAgreesWithCodex(t *testing.T) {
	t.Parallel()
	c, applied := findCodex(t), 0
	const cases = 300
	for seed := range uint64(cases) {
		r := seeded(seed)
		old := awkwardText(r)
		chunks := randomChunks(r, old)
		files, failure := c.run(t, map[string]string{"f": strings.TrimPrefix(old, BOM)}, wrap(updateHeader+"f\n"+chunks))
		got, err := updateOf(t, chunks).Apply(old)
		if err != nil || failure != "" {
			if err == nil || err.Error() != failure {
				t.Fatalf("seed %d: %q on %q: got error %q; Codex's is %q", seed, chunks, old, err, failure)
			}
			continue
		}
		applied++
		if want := Mend(old, files["f"]); got != want {
			t.Fatalf("seed %d: %q on %q: got %q; Codex's, mended, is %q", seed, chunks, old, got, want)
		}
	}
	if applied < cases/3 {
		t.Errorf("only %d of %d patches applied, which proves little", applied, cases)
	}
}

// damagedPatch returns a valid patch with a few lines put in, taken out or padded.
func damagedPatch(r *rand.Rand) string {
	lines := []string{
		beginMarker, addHeader + "n", "+new", updateHeader + "f", moveHeader + "m", "@@ a", "-b", "+B",
		"@@", " c", "+d", endOfFileMarker, deleteHeader + "g", endMarker,
	}
	odd := append([]string{
		"", " ", "@@@", "@@ ", "@@  a", "prose", `\ No newline at end of file`, "*** Add File:",
		updateHeader + "g", environmentHeader + " e", environmentHeader,
	}, lines...)
	for range 1 + r.IntN(3) {
		switch i := r.IntN(len(lines)); r.IntN(4) {
		case 0, 1:
			lines = slices.Insert(lines, i, pick(r, odd...))
		case 2:
			lines = slices.Delete(lines, i, min(i+1+r.IntN(3), len(lines)))
		default:
			lines[i] = pick(r, " "+lines[i], lines[i]+" ", lines[i]+"\r", lines[i]+"\r\r", lines[i]+"\r\r\r")
		}
	}
	if r.IntN(8) == 0 {
		lines = slices.Concat([]string{pick(r, "<<EOF", "<<'EOF'", `<<"EOF"`, "<<END")}, lines, []string{"EOF"})
	}
	return strings.Join(lines, pick(r, "\n", "\n", "\r\n")) + pick(r, "", "\n", "\n \n")
}

func TestParseAgreesWithCodex(t *testing.T) {
	t.Parallel()
	c := findCodex(t)
	before := map[string]string{"f": "a\nb\nc\n", "g": "a\nb\nc\n"}
	for seed := range uint64(300) {
		text := damagedPatch(seeded(seed))
		want, failure := c.run(t, before, text)
		got, err := applyAll(before, text)
		switch {
		case err == nil && failure == "" && maps.Equal(got, want):
		case err != nil && err.Error() == failure:
		case errors.Is(err, fs.ErrNotExist) && strings.HasPrefix(failure, "Failed to "):
		default:
			t.Errorf("seed %d: %q: got %q, %v; Codex gives %q, %s", seed, text, got, err, want, failure)
		}
	}
}
