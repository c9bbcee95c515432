package executor

import (
	"context"
	"sync"
)

// blindDisk stands in where there is neither a terminal nor a local disk.
// It can only guess from the client's text, so it resolves no link.
type blindDisk struct{ *Workspace }

// inspect takes empty text for a missing file, as some clients report one.
func (d blindDisk) inspect(ctx context.Context, paths []string) ([]Info, error) {
	infos := make([]Info, len(paths))
	var reads sync.WaitGroup
	for i, p := range paths {
		reads.Go(func() {
			infos[i].Path = p
			if text, err := d.clientRead(ctx, p); err == nil && text != "" {
				infos[i].Kind, infos[i].sum = Regular, sumOf(text)
			}
		})
	}
	reads.Wait()
	return infos, context.Cause(ctx)
}

func (blindDisk) read(context.Context, Info) (string, error)  { return "", ErrNoTerminal }
func (blindDisk) write(context.Context, string, string) error { return ErrNoTerminal }
func (blindDisk) arrange(context.Context, arrangement) error  { return ErrNoTerminal }

// survey looks for the texts in the working directory alone: folders cannot be seen.
func (d blindDisk) survey(ctx context.Context, dirs []string, marks Landmarks) (*survey, error) {
	s := newSurvey(marks)
	s.system = defaultSystem
	for _, dir := range dirs {
		s.add(Info{Path: dir, Kind: Directory})
		s.marked[dir] = true
	}
	var paths []string
	for _, name := range marks.Texts {
		paths = append(paths, Resolve(d.Cwd(), name))
	}
	infos, err := d.inspect(ctx, paths)
	for _, info := range infos {
		s.add(info)
	}
	return s, err
}
