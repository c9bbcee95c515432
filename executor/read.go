package executor

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/coder/acp-go-sdk"

	"github.com/codexacpremote/codex-acp-remote/patch"
)

const (
	// callsAtOnce bounds the file calls in flight for one patch.
	callsAtOnce = 256
	// freshFor is how long a read is trusted when nothing known has touched the file.
	freshFor = 2 * time.Second
	// lagLimit is how long an editor gets to notice a change on the disk.
	lagLimit = 3 * time.Second
)

var (
	errNoFiles = errors.New("the client offers no file access")
	errTorn    = errors.New("it changed while it was being read")
)

// A File is a path as it was at one moment: what edits start from.
type File struct {
	Info
	// Text is the user's current text, unsaved changes included, with the line endings
	// and byte order mark that the disk has. It holds any bytes of a file that is not text.
	Text string
	// Err says why the file cannot be read or replaced. A missing file has none.
	Err error

	direct bool // the client's file calls cannot reach it, or would damage it
	hidden hidden
	// began and ended bracket the read.
	began, ended time.Time
}

// hidden says what a client leaves out of a file's text.
type hidden struct{ cr, bom bool }

// view returns text as the client would show it.
func (h hidden) view(text string) string {
	body, marked := strings.CutPrefix(text, patch.BOM)
	if h.cr {
		body = patch.Plain(text)
	}
	if marked && !h.bom {
		return patch.BOM + body
	}
	return body
}

// shows reports whether a client's text is saved, apart from what a client may hide.
func shows(text, saved string) bool { return patch.Plain(text) == patch.Plain(saved) }

// marks counts the bytes of the byte order marks at the start of text. A client hides only the first.
func marks(text string) int { return len(text) - len(strings.TrimLeft(text, patch.BOM)) }

// IsText reports whether ACP can carry data unharmed.
func IsText(data string) bool { return utf8.ValidString(data) && !strings.Contains(data, "\x00") }

// Patchable returns why a patch cannot update the file at p, which holds data, if it cannot.
// UTF-16 with no byte order mark passes for UTF-8, and a line added to it would be garbage.
func Patchable(p, data string) error {
	if !IsText(data) {
		return fmt.Errorf("%s is not UTF-8 text", Native(p))
	}
	return nil
}

// Content returns the text, or why there is none. For a missing file that is fs.ErrNotExist.
func (f *File) Content() (string, error) {
	if f.Err != nil {
		return "", f.Err
	}
	return f.Text, f.readable()
}

// ReadText returns a file's text for display. It usually costs one round trip, and may hide line endings.
func (w *Workspace) ReadText(ctx context.Context, p string) (string, error) {
	text, err := w.clientRead(ctx, p)
	if err == nil && text != "" || errors.Is(err, errTimeout) {
		return text, err
	}
	text, err = w.Read(ctx, p)[0].Content() // some clients report a missing file as empty
	if err == nil && text == "" && !w.SeesDisk() {
		err = fmt.Errorf("%s is empty or does not exist", Native(p))
	}
	return text, err
}

// Read reads files for editing, all at once. It asks the client for their text and
// the disk for their checksums, and fetches bytes from the disk only where the two disagree.
// A file that was being written meanwhile is read again, with other sessions kept out.
func (w *Workspace) Read(ctx context.Context, paths ...string) []*File {
	files := w.read(ctx, paths)
	var (
		torn        []int
		again, keys []string
	)
	for i, f := range files {
		if w.cfg.Shared.isLocked(f.key()) || w.Overtaken(f) || errors.Is(f.Err, errTorn) {
			torn, again, keys = append(torn, i), append(again, f.Path), append(keys, f.key())
		}
	}
	if len(torn) == 0 {
		return files
	}
	unlock, err := w.cfg.Shared.lock(ctx, keys)
	if err != nil {
		for _, i := range torn {
			files[i] = &File{Info: files[i].Info, Err: err}
		}
		return files
	}
	defer unlock()
	for i, f := range w.read(ctx, again) {
		files[torn[i]] = f
	}
	return files
}

// read is Read for a caller that holds the files' lock, or checks afterwards.
func (w *Workspace) read(ctx context.Context, paths []string) []*File {
	w.mu.Lock()
	epoch := w.epoch
	w.mu.Unlock()
	began := time.Now()

	blind := !w.SeesDisk()
	inspection := startTask(w, func(context.Context) ([]Info, error) {
		if strings.ContainsAny(strings.Join(paths, ""), "\n\x00") {
			return nil, errors.New("a file's name may not hold a line break or a NUL byte")
		} else if blind {
			return nil, nil
		}
		return w.disk.inspect(ctx, paths)
	})
	files := make([]*File, len(paths))
	buffers := make([]buffer, len(paths))
	each(paths, callsAtOnce, func(i int, p string) { buffers[i].text, buffers[i].err = w.clientRead(ctx, p) })
	infos, inspectErr := inspection.wait(ctx)
	each(paths, helpersAtOnce, func(i int, p string) {
		f := &File{Info: Info{Path: p}, began: began}
		switch files[i] = f; {
		case inspectErr != nil:
			f.Err = fmt.Errorf("cannot look at %s: %w", Native(p), inspectErr)
		case blind:
			f.Err = f.takeOnTrust(buffers[i])
		default:
			f.Info = infos[i]
			f.Err = w.reconcile(ctx, f, buffers[i])
		}
	})

	w.mu.Lock()
	defer w.mu.Unlock()
	for _, f := range files {
		if f.ended = time.Now(); epoch == w.epoch && f.Err == nil {
			w.latest[f.Path] = f
		}
	}
	return files
}

// Fresh reports whether f is still the file as far as we can know without asking.
func (w *Workspace) Fresh(f *File) bool {
	w.mu.Lock()
	latest := w.latest[f.Path]
	w.mu.Unlock()
	return latest == f && time.Since(f.ended) < freshFor && !w.Overtaken(f)
}

// Overtaken reports whether any session has committed an edit to f since it was read.
func (w *Workspace) Overtaken(f *File) bool {
	return !w.cfg.Shared.lastWrite(f.key()).at.Before(f.began)
}

// key names the file among all sessions.
func (i Info) key() string {
	if i.Real != "" {
		return i.Real
	}
	return i.Path
}

// A buffer is the client's answer to a read.
type buffer struct {
	text string
	err  error
}

func (w *Workspace) clientRead(ctx context.Context, p string) (string, error) {
	// Zed compares a write with the last read, so an earlier read is no longer a safe start.
	w.mu.Lock()
	delete(w.latest, p)
	w.mu.Unlock()
	return w.askClient(ctx, p)
}

func (w *Workspace) askClient(ctx context.Context, p string) (string, error) {
	if w.cfg.Files == nil {
		return "", errNoFiles
	}
	ctx, cancel := w.bounded(ctx)
	defer cancel()
	read, err := w.cfg.Files.ReadTextFile(ctx, acp.ReadTextFileRequest{SessionId: w.cfg.SessionID, Path: Native(p)})
	if err != nil {
		return "", fmt.Errorf("the client could not read %s: %w", Native(p), err)
	}
	return read.Content, nil
}

// takeOnTrust fills f from the client's word alone.
func (f *File) takeOnTrust(b buffer) error {
	switch {
	case isNotFound(b.err):
	case b.err != nil:
		return b.err
	case strings.Contains(b.text, "\uFFFD"):
		return fmt.Errorf("%s may not be UTF-8, and its bytes cannot be checked: %w", Native(f.Path), ErrNoTerminal)
	default:
		f.Kind, f.Text = Regular, b.text
	}
	return nil
}

// reconcile fills f from what the client and the disk say.
func (w *Workspace) reconcile(ctx context.Context, f *File, b buffer) error {
	if errors.Is(b.err, errTimeout) {
		return b.err
	}
	_, inside := w.Locate(ctx, f.Real)
	// Inside the workspace an error is a refusal, which a terminal must not get round.
	unreachable := b.err != nil && (w.cfg.Files == nil || !inside || !w.looksInside(f.Path))
	f.direct = unreachable || w.cfg.ReadOnlyFiles
	if f.Kind == Missing { // whatever the client says: it may hold the buffer of a deleted file
		return nil
	}
	if err := f.readable(); err != nil {
		return err
	}
	saved, err := w.savedBytes(ctx, f.Info, b)
	switch {
	case err != nil:
		return err
	case unreachable || !IsText(saved):
		f.Text, f.direct = saved, true
		return nil
	case b.err != nil:
		return b.err
	}
	if !shows(b.text, saved) && w.mayLag(f.Info) {
		if b.text, err = w.catchUp(ctx, f.Info, saved); err != nil {
			return err
		}
	}
	w.mu.Lock()
	delete(w.diverged, f.Path)
	w.mu.Unlock()
	f.hidden = hidden{cr: strings.Contains(saved, "\r") && !strings.Contains(b.text, "\r"), bom: marks(saved) > marks(b.text)}
	switch {
	case shows(b.text, saved):
		f.Text = saved
		w.cfg.Shared.recordShown(f.key(), f.began)
	case f.hidden != hidden{}:
		f.Text = patch.Conform(b.text, saved)
	default:
		f.Text = b.text
	}
	return nil
}

// savedBytes returns the file as it is on the disk, which is usually the client's text or close to it.
func (w *Workspace) savedBytes(ctx context.Context, file Info, b buffer) (string, error) {
	if file.sum.fits(b.text) {
		return b.text, nil
	}
	crlf := strings.ReplaceAll(b.text, "\n", "\r\n")
	for _, guess := range []string{crlf, patch.BOM + b.text, patch.BOM + crlf} {
		if file.sum.fits(guess) {
			return guess, nil
		}
	}
	saved, err := w.disk.read(ctx, file)
	if err != nil {
		return "", fmt.Errorf("cannot read %s: %w", Native(file.Path), err)
	}
	return saved, nil
}
