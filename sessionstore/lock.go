package sessionstore

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// maxLockTries ends lockFile's loop on a file system where it can never succeed.
const maxLockTries = 1000

// lockFile takes the operating system's lock on path, making the file and its
// folder as needed. Unless it may wait for the lock, it can fail with ErrBusy.
//
// Holders remove the file and its folder as they leave. A lock on a removed
// file excludes nobody, so losing that race means starting again.
func lockFile(path string, wait bool) (*flock.Flock, error) {
	var err error
	for range maxLockTries {
		lock := flock.New(path, flock.SetFlag(os.O_CREATE|os.O_RDWR), flock.SetPermissions(filePerm))
		if err = take(lock, wait); err == nil {
			return lock, nil
		}
		if !errors.Is(err, fs.ErrNotExist) {
			break
		}
		if err := makeDir(filepath.Dir(path)); err != nil {
			return nil, err
		}
	}
	return nil, err
}

// take fails with fs.ErrNotExist if the lock's file is not, or no longer, there.
func take(lock *flock.Flock, wait bool) (err error) {
	ok := true
	if wait {
		err = lock.Lock()
	} else {
		ok, err = lock.TryLock()
	}
	if err != nil {
		return err
	}
	if !ok {
		return ErrBusy
	}
	held, heldErr := lock.Stat()
	named, namedErr := os.Stat(lock.Path())
	if err = errors.Join(heldErr, namedErr); err == nil && !os.SameFile(held, named) {
		err = &fs.PathError{Op: "lock", Path: lock.Path(), Err: fs.ErrNotExist}
	}
	if err != nil {
		return errors.Join(err, lock.Unlock())
	}
	return nil
}
