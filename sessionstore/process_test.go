package sessionstore

import (
	"bufio"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"
)

const childDir = "SESSIONSTORE_TEST_DIR"

// child returns a command that runs one test of this binary with dir in childDir.
func child(t *testing.T, test, dir string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), os.Args[0], append([]string{"-test.run=^" + test + "$"}, args...)...)
	cmd.Env = append(os.Environ(), childDir+"="+dir, "GORACE=atexit_sleep_ms=0")
	return cmd
}

func turnLine(turn int) string { return fmt.Sprintf(`{"turn":%d,"text":"%2500s"}`, turn, "") }

// work plays turns as an agent would, carrying on from where the session was
// left, and prints each turn's number once it is saved.
func work(t *testing.T, dir, id string, turns int) {
	s := reopen(t, filepath.Join(dir, "store"))
	h := acquire(t, s, id)
	path := transcriptIn(filepath.Join(dir, id), samplePlace)
	first := len(entries(t, h))
	var transcript strings.Builder
	for turn := range first {
		transcript.WriteString(turnLine(turn) + "\n")
	}
	writeFile(t, path, transcript.String())
	for turn := first; turn < first+turns; turn++ {
		check(t, h.Append([]byte(turnLine(turn))))
		appendFile(t, path, turnLine(turn)+"\n")
		check(t, h.SaveTranscript(path))
		check(t, h.Put(Record{Title: fmt.Sprint(turn), SystemPrompt: strings.Repeat("x", 20_000)}))
		// A line that is never written again: losing it cannot go unnoticed.
		put(t, s, Record{SessionID: fmt.Sprint(id, "/", turn)})
		fmt.Println(turn)
		if turn%3 == 0 {
			passing := acquire(t, s, id+"/passing")
			check(t, passing.Put(Record{}))
			check(t, passing.Delete())
		}
	}
}

// verify checks that the turns that a worker printed are all there.
func verify(t *testing.T, s *Store, id, printed string) {
	t.Helper()
	h := acquire(t, s, id)
	journal := entries(t, h)
	for turn, entry := range journal {
		equal(t, entry, turnLine(turn))
	}
	last := -1
	printed, _, _ = strings.Cut(printed, "PASS\n")
	for word := range strings.FieldsSeq(printed) {
		var err error
		if last, err = strconv.Atoi(word); err != nil {
			t.Fatalf("worker %s: %s", id, printed)
		}
		get(t, s, fmt.Sprint(id, "/", last))
	}
	transcript := restored(t, h)
	saved, err := strconv.Atoi(get(t, s, id).Title)
	check(t, err)
	if saved < last || len(journal) <= saved || strings.Count(transcript, "\n") <= saved {
		t.Fatalf("%s: turn %d was acknowledged; the record says %d, with %d entries", id, last, saved, len(journal))
	}
	if !strings.HasPrefix(strings.Join(journal, "\n")+"\n", transcript) {
		t.Fatalf("%s: the transcript is damaged", id)
	}
	check(t, h.Release())
}

func TestEightProcesses(t *testing.T) {
	const turns = 30
	if dir := os.Getenv(childDir); dir != "" {
		work(t, dir, os.Args[2], turns)
		return
	}
	dir := t.TempDir()
	var workers []*exec.Cmd
	var printed [8]strings.Builder
	for i := range printed {
		cmd := child(t, t.Name(), dir, fmt.Sprint(i))
		cmd.Stdout, cmd.Stderr = &printed[i], &printed[i]
		check(t, cmd.Start())
		workers = append(workers, cmd)
	}
	s := reopen(t, filepath.Join(dir, "store"))
	for i, cmd := range workers {
		if err := cmd.Wait(); err != nil {
			t.Fatal(err, printed[i].String())
		}
	}
	for i := range printed {
		verify(t, s, fmt.Sprint(i), printed[i].String())
	}
	equal(t, len(listAll(t, s, "", 17)), len(workers)*(turns+1))
}

func TestKills(t *testing.T) {
	if dir := os.Getenv(childDir); dir != "" {
		work(t, dir, os.Args[2], 1e6)
		return
	}
	dir := t.TempDir()
	s := reopen(t, filepath.Join(dir, "store"))
	random := rand.New(rand.NewPCG(4, 0))
	printed := map[string]string{}
	for kill := range 200 {
		id := fmt.Sprint(kill / 5)
		cmd := child(t, t.Name(), dir, id)
		pipe, err := cmd.StdoutPipe()
		check(t, err)
		check(t, cmd.Start())
		out := bufio.NewReader(pipe)
		first, err := out.ReadString('\n')
		check(t, err)
		_, err = s.Acquire(id)
		wantErr(t, err, ErrBusy)
		// The pause chooses the moment. The test must pass whatever its length.
		time.Sleep(time.Duration(random.Int64N(int64(6 * time.Millisecond))))
		check(t, cmd.Process.Kill())
		rest, err := io.ReadAll(out)
		check(t, err)
		if cmd.Wait() == nil {
			t.Fatal("the worker was not killed")
		}
		printed[id] += first + string(rest)
		verify(t, s, id, first+string(rest))
	}
	for id, turns := range printed {
		verify(t, s, id, turns)
	}
}
