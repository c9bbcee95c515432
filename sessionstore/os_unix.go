//go:build unix

package sessionstore

import (
	"errors"
	"io/fs"
	"os"
	"syscall"

	"github.com/gofrs/flock"
)

// openFile does not hang on a named pipe, which a manifest's path could name.
func openFile(path string, flag int) (*os.File, error) {
	return os.OpenFile(path, flag|syscall.O_NONBLOCK, filePerm)
}

func rename(old, path string) error { return os.Rename(old, path) }

func syncDir(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	err = syncAndClose(f, nil)
	if errors.Is(err, syscall.EINVAL) || errors.Is(err, errors.ErrUnsupported) {
		return nil // Some shared file systems cannot sync a folder.
	}
	return err
}

func makePrivate(f *os.File, info fs.FileInfo) error {
	if info.Mode().Perm()&^filePerm == 0 {
		return nil
	}
	return f.Chmod(filePerm)
}

// removeLock removes the file while it is still ours; afterwards it could be
// the next holder's.
func removeLock(lock *flock.Flock) error {
	return errors.Join(os.Remove(lock.Path()), lock.Unlock())
}
