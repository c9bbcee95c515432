package sessionstore

import (
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// openFile goes through os.Root, whose files, unlike those of os.OpenFile, can
// be replaced or removed while they are open.
func openFile(path string, flag int) (*os.File, error) {
	root, err := os.OpenRoot(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	defer closeQuietly(root)
	return root.OpenFile(filepath.Base(path), flag, filePerm)
}

// rename renames within one folder, even over a file that a reader has open.
func rename(old, path string) error {
	root, err := os.OpenRoot(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer closeQuietly(root)
	return root.Rename(filepath.Base(old), filepath.Base(path))
}

// syncDir does nothing: Windows cannot sync a folder.
func syncDir(string) error { return nil }

// makePrivate does nothing: a file inherits who may read it from its folder.
func makePrivate(*os.File, fs.FileInfo) error { return nil }

// removeLock unlocks first, because Windows removes no lock file that is open.
// For the same reason it cannot remove the next holder's.
func removeLock(lock *flock.Flock) error {
	err := lock.Unlock()
	_ = os.Remove(lock.Path())
	return err
}
