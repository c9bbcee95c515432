package sessionstore

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

const (
	filePerm   = 0o600
	dirPerm    = 0o700
	tempSuffix = ".new"
)

// makeDir is os.MkdirAll whose result survives a loss of power.
func makeDir(path string) error {
	parent := filepath.Dir(path)
	err := os.Mkdir(path, dirPerm)
	if errors.Is(err, fs.ErrNotExist) && parent != path {
		if err = makeDir(parent); err == nil {
			err = os.Mkdir(path, dirPerm)
		}
	}
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return syncDir(parent)
}

// openOrCreate opens path. If it has to make the file, the name survives a loss
// of power.
func openOrCreate(path string, flag int) (*os.File, error) {
	f, err := openFile(path, flag)
	if !errors.Is(err, fs.ErrNotExist) {
		return f, err
	}
	if err := makeDir(filepath.Dir(path)); err != nil {
		return nil, err
	}
	if f, err = openFile(path, flag|os.O_CREATE); err != nil {
		return nil, err
	}
	if err := syncDir(filepath.Dir(path)); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// openContents opens a file for reading. The caller closes it.
func openContents(path string) (*os.File, *io.SectionReader, error) {
	f, err := openFile(path, os.O_RDONLY)
	if err != nil {
		return nil, nil, err
	}
	all, err := contents(f)
	if err != nil {
		return nil, nil, errors.Join(err, f.Close())
	}
	return f, all, nil
}

// contents returns the bytes that f has now, whatever is appended later.
func contents(f *os.File) (*io.SectionReader, error) {
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", f.Name())
	}
	return io.NewSectionReader(f, 0, info.Size()), nil
}

// replaceFile gives path new contents all at once or not at all. The caller is
// the file's only writer. The temporary name is fixed, so that kills do not
// pile up copies.
func replaceFile(path string, write func(io.Writer) error) error {
	temp := path + tempSuffix
	f, err := openFile(temp, os.O_WRONLY|os.O_CREATE|os.O_TRUNC)
	if err != nil {
		return err
	}
	w := bufio.NewWriterSize(f, blockSize)
	if err = write(w); err == nil {
		err = w.Flush()
	}
	if err = syncAndClose(f, err); err == nil {
		err = rename(temp, path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(temp))
	}
	return syncDir(filepath.Dir(path))
}

// syncAndClose finishes with a file whose writing ended in err.
func syncAndClose(f *os.File, err error) error {
	if err == nil {
		err = f.Sync()
	}
	return errors.Join(err, f.Close())
}

// closeQuietly is for things whose closing can lose nothing.
func closeQuietly(c io.Closer) { _ = c.Close() }
