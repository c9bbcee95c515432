package executor

import (
	"context"
	"embed"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/coder/acp-go-sdk"
	"golang.org/x/sync/errgroup"

	"github.com/codexacpremote/codex-acp-remote/internal/shell"
)

const (
	// answerLimit is the most that a helper may print, so that it fits terminalLimit once encoded.
	answerLimit = 700 << 10
	// scriptLimit keeps a script under Linux's 128 KiB for one argument, even if the client quotes it again.
	scriptLimit = 24 << 10
	// A helper takes data in its environment, which other users cannot see:
	// up to four variables of 96 KiB once encoded.
	bytesPerVariable = 72 << 10
	bytesPerHelper   = 4 * bytesPerVariable
	// helpersAtOnce bounds the terminals that one transfer uses.
	helpersAtOnce = 8
)

//go:embed scripts
var scripts embed.FS

// script returns the named files of the scripts folder, without comments and indentation.
func script(names ...string) string {
	var b strings.Builder
	for _, name := range names {
		text, err := scripts.ReadFile("scripts/" + name + ".sh")
		if err != nil {
			panic(err)
		}
		for line := range strings.Lines(string(text)) {
			if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
				b.WriteString(line + "\n")
			}
		}
	}
	return b.String()
}

// assign returns the line that sets a script's variable.
func assign(name string, value any) string {
	return name + "=" + shell.Quote(fmt.Sprint(value)) + "\n"
}

// call returns the line that calls a program or function.
func call(words ...string) string { return shell.Join(words...) + "\n" }

// helper runs a script within the time limit and returns the exact bytes that it printed.
// If it fails, its last words are the error.
func (w *Workspace) helper(ctx context.Context, body string, env ...acp.EnvVariable) (string, error) {
	ctx, cancel := w.bounded(ctx)
	defer cancel()
	out, _, err := w.framed(ctx, "", body, env)
	return out, err
}

// framed is helper with no time limit. It also returns what the terminal showed up to the answer.
func (w *Workspace) framed(ctx context.Context, prelude, body string, env []acp.EnvVariable) (out, before string, err error) {
	if strings.Contains(body, "\x00") {
		return "", "", errors.New("a name holds a NUL byte")
	}
	// The marks are printed in two halves, so that a client that echoes the script shows none.
	text := "exec </dev/null; unset CDPATH\n" + prelude + "printf '%s%s\\n' '<acp' '>'\n{ (\n" + body +
		") 2>&1; printf '\\n%s' $?; } | base64\nprintf '%s%s\\n' '</acp' '>'"
	end, err := w.runTerminal(ctx, launch{script: text, env: env, limit: terminalLimit})
	if err != nil {
		return "", "", err
	}
	before, rest, _ := strings.Cut(end.output, "<acp>")
	encoded, _, closed := strings.Cut(rest, "</acp>")
	decoded, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(encoded), ""))
	split := strings.LastIndexByte(string(decoded), '\n')
	if !closed || err != nil || split < 0 {
		return "", "", fmt.Errorf("the client's terminal gave no readable answer. The workspace needs a POSIX sh "+
			"and base64; a Windows workspace needs --native-shell. The terminal showed %q", lastWords(end.output))
	}
	out, status := string(decoded[:split]), string(decoded[split+1:])
	if status != "0" {
		return "", "", fmt.Errorf("%s (status %s)", lastWords(out), status)
	}
	return out, before, nil
}

// newSpool returns the line that names a new private folder $d in the workspace's temporary one.
func (w *Workspace) newSpool(ctx context.Context) string {
	return assign("d", w.PrivateDir(ctx)+"/"+nonce())
}

// PrivateDir returns the folder that holds our files while commands run. A sandbox must
// hide it: a pipe can be written even on a read-only disk, and each command's input is one.
func (w *Workspace) PrivateDir(ctx context.Context) string {
	system, _ := w.System(ctx) // its defaults serve
	return Resolve(system.TempDir, w.cfg.Shared.spoolName)
}

// upload puts data into the spool's file "data", and runs then.
func (w *Workspace) upload(ctx context.Context, spool, data, then string) error {
	parts := slices.Collect(slices.Chunk([]byte(data), bytesPerHelper))
	send := func(ctx context.Context, i int, after string) error {
		var env []acp.EnvVariable
		if i >= 0 {
			for piece := range slices.Chunk(parts[i], bytesPerVariable) {
				env = append(env, acp.EnvVariable{Name: fmt.Sprint("ACP_DATA", len(env)), Value: base64.StdEncoding.EncodeToString(piece)})
			}
		}
		_, err := w.helper(ctx, spool+assign("part", fmt.Sprintf("%06d", i))+assign("size", len(data))+script("spool", "upload")+after, env...)
		return err
	}
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(helpersAtOnce)
	for i := range len(parts) - 1 {
		group.Go(func() error { return send(groupCtx, i, "") })
	}
	err := group.Wait()
	if err == nil {
		err = send(ctx, len(parts)-1, "join_parts || exit\n"+then)
	}
	if err != nil {
		w.chores.start(func() { _, _ = w.helper(context.Background(), spool+script("spool")+"remove_spool\n") })
	}
	return err
}

// fields reads a helper's answer, in which a NUL ends each field.
type fields struct {
	rest  string
	short bool // a field was asked for that is not there
}

func (f *fields) next() string {
	field, rest, found := strings.Cut(f.rest, "\x00")
	f.rest, f.short = rest, f.short || !found
	return field
}
