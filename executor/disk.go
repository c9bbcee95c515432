package executor

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"strconv"
	"time"
)

// MaxFileSize is the largest file that is read or edited. In base64, it must fit Codex's message of 64 MiB.
const MaxFileSize = 50_000_000

// ErrTooLarge is the cause when a file is, or would become, larger than that.
var ErrTooLarge = fmt.Errorf("larger than the limit of %d MB", MaxFileSize/1_000_000)

// A Kind is what a path names, once links are followed.
type Kind int

// The kinds of path. Other is a device, a pipe, or a file that the user may not read.
const (
	Missing Kind = iota
	Regular
	Directory
	Other
)

// Info is what the disk says of a path.
type Info struct {
	Path string
	Kind Kind
	Link bool
	// LinkTo is what a link to a file holds.
	LinkTo string
	// Real is Path with every link resolved, as far as it exists. It is empty if that could not be done.
	Real string
	// Mode holds the permission bits, in octal, of a regular file that was inspected.
	Mode string

	folder string // the nearest folder on Real that exists

	// The rest is known for a regular file that was inspected.
	sum      checksum
	identity string // the same for two names of one file
	// The last change happened between these times on our clock.
	changedAfter, changedBefore time.Time
}

// permissions returns the bits of an Info's Mode.
func permissions(mode string) fs.FileMode {
	bits, _ := strconv.ParseUint(mode, 8, 32) // inspect wrote it
	return fs.FileMode(bits)
}

// Size returns the size of a regular file, if it was inspected.
func (i Info) Size() int64 { return i.sum.size }

// readable returns why the path has no text to read, if it has none.
func (i Info) readable() error {
	switch {
	case i.Kind == Missing:
		return &fs.PathError{Op: "read", Path: Native(i.Path), Err: fs.ErrNotExist}
	case i.Kind == Directory:
		return fmt.Errorf("%s is a directory", Native(i.Path))
	case i.Kind == Other:
		return fmt.Errorf("%s is not a regular file that this user may read", Native(i.Path))
	case i.Size() > MaxFileSize:
		return fmt.Errorf("%s is %w", Native(i.Path), ErrTooLarge)
	}
	return nil
}

// A disk does what ACP's file calls cannot. Its methods may be called concurrently.
type disk interface {
	inspect(ctx context.Context, paths []string) ([]Info, error)
	// read returns the bytes of an inspected file.
	read(ctx context.Context, file Info) (string, error)
	// write keeps the mode of a file that exists, and makes missing folders.
	write(ctx context.Context, path, data string) error
	arrange(ctx context.Context, a arrangement) error
	survey(ctx context.Context, dirs []string, marks Landmarks) (*survey, error)
}

// An arrangement is a set of changes to names and modes, made in the order of its fields.
type arrangement struct {
	// makeDirs goes on after a folder that cannot be made, and then fails.
	makeDirs []string
	// private files are made if they are missing, and closed to all but their owner.
	private []string
	modes   []modeChange
	renames []rename
	links   []link
	// remove happens to all of these files or to none. Each is first set aside, under a name with mark in it.
	remove []string
	mark   string
	// discard passes over files that are missing.
	discard []string
	// removeDirs passes over folders that are not empty.
	removeDirs []string
}

type (
	modeChange struct{ path, mode string }
	rename     struct{ from, to string }
	link       struct{ path, to string }
)

func (a arrangement) empty() bool {
	return len(a.makeDirs)+len(a.discard)+len(a.private)+len(a.links)+len(a.modes)+len(a.renames)+len(a.remove)+len(a.removeDirs) == 0
}

// asides returns where each file that is removed is first set aside, as remove.sh names them.
func (a arrangement) asides() (paths []string) {
	for i, file := range a.remove {
		paths = append(paths, Resolve(path.Dir(file), fmt.Sprintf(".%s-%d", a.mark, i+1)))
	}
	return paths
}
