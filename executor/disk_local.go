package executor

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// localDisk is the disk of the machine that we run on.
type localDisk struct{}

func (localDisk) look(p string) (Info, fs.FileInfo) {
	info := Info{Path: p}
	stat, err := os.Stat(p)
	switch {
	case errors.Is(err, fs.ErrPermission):
		info.Kind = Other
	case err != nil:
	case stat.IsDir():
		info.Kind = Directory
	case stat.Mode().IsRegular():
		info.Kind = Regular
	default:
		info.Kind = Other
	}
	rest := ""
	for range 255 { // of links and missing folders together
		if target, err := os.Readlink(p); err == nil {
			if p == info.Path {
				info.Link, info.LinkTo = true, target
			}
			if target = filepath.ToSlash(target); !IsAbs(target) {
				target = p[:strings.LastIndexByte(p, '/')+1] + target // not cleaned: .. comes after links
			}
			p = strings.TrimSuffix(target, "/")
		} else if folder, err := filepath.EvalSymlinks(p + "/"); err == nil && isLocalDir(folder) {
			info.folder = Clean(folder)
			info.Real = Clean(info.folder + rest)
			break
		} else if cut := strings.LastIndexByte(p, '/'); cut >= 0 {
			p, rest = p[:cut], p[cut:]+rest
		}
	}
	return info, stat
}

func (d localDisk) inspect(_ context.Context, paths []string) ([]Info, error) {
	infos := make([]Info, len(paths))
	for i, p := range paths {
		info, stat := d.look(p)
		if info.Kind == Regular {
			info.sum.size = stat.Size()
			info.Mode = strconv.FormatUint(uint64(stat.Mode().Perm()), 8)
			info.changedAfter, info.changedBefore = stat.ModTime(), stat.ModTime().Add(clockTick)
			info.identity = identity(info.Real, stat)
		}
		if info.readable() == nil {
			data, err := os.ReadFile(p)
			if info.sum = sumOf(string(data)); err != nil {
				info.Kind = Other
			}
		}
		infos[i] = info
	}
	return infos, nil
}

// identity is the same for two spellings of a name on a disk that ignores case.
func identity(realPath string, stat fs.FileInfo) string {
	folded := strings.ToLower(realPath)
	if other, err := os.Stat(folded); err == nil && os.SameFile(stat, other) {
		return folded
	}
	return realPath
}

func (localDisk) read(_ context.Context, file Info) (string, error) {
	data, err := os.ReadFile(file.Path)
	return string(data), err
}

func (localDisk) write(_ context.Context, p, data string) error {
	if err := os.MkdirAll(filepath.Dir(p), 0o777); err != nil {
		return err
	}
	return os.WriteFile(p, []byte(data), 0o666)
}

func (localDisk) arrange(_ context.Context, a arrangement) error {
	var err error
	for _, dir := range a.makeDirs {
		err = cmp.Or(err, os.MkdirAll(dir, 0o777))
	}
	if err != nil {
		return err
	}
	for _, p := range a.private {
		file, err := os.OpenFile(p, os.O_WRONLY|os.O_CREATE, 0o600)
		if err != nil {
			return err
		}
		if err := errors.Join(file.Chmod(0o600), file.Close()); err != nil {
			return err
		}
	}
	for _, m := range a.modes {
		if err := os.Chmod(m.path, permissions(m.mode)); err != nil {
			return err
		}
	}
	for _, r := range a.renames {
		if err := os.Rename(r.from, r.to); err != nil {
			return err
		}
	}
	for _, l := range a.links {
		if err := os.Symlink(l.to, l.path); err != nil {
			return err
		}
	}
	if err := removeAllOrNone(a.remove, a.asides()); err != nil {
		return err
	}
	for _, file := range a.discard {
		_ = os.Remove(file) // fails for one that is missing
	}
	for _, dir := range a.removeDirs {
		_ = syscall.Rmdir(dir) // unlike os.Remove, it spares a file that stood in the folder's way
	}
	return nil
}

// removeAllOrNone renames each file first, which can be undone.
func removeAllOrNone(files, asides []string) error {
	for i, file := range files {
		if err := os.Rename(file, asides[i]); err != nil {
			for j := range i {
				err = errors.Join(err, os.Rename(asides[j], files[j]))
			}
			return err
		}
	}
	var err error
	for i := range files {
		err = errors.Join(err, os.Remove(asides[i]))
	}
	return err
}

func (d localDisk) survey(_ context.Context, dirs []string, marks Landmarks) (*survey, error) {
	s := newSurvey(marks)
	home, _ := os.UserHomeDir()
	s.system = System{OS: strings.Replace(runtime.GOOS, "darwin", "macos", 1), Shell: defaultSystem.Shell, Home: Clean(home), TempDir: Clean(os.TempDir())}
	note := func(p string) Info {
		info, _ := d.look(p)
		s.add(info)
		return info
	}
	keep := func(p string) {
		if text, err := os.ReadFile(p); err == nil {
			s.texts[p] = string(text)
		}
	}
	mark := func(dir string) {
		if s.marked[dir] {
			return
		}
		note(dir)
		for _, name := range marks.all() {
			if _, err := os.Stat(Resolve(dir, name)); err == nil {
				note(Resolve(dir, name))
			}
		}
		s.marked[dir] = true
	}
	// An engine goes on to look for landmarks above wherever a link leads.
	markAbove := func(info Info) {
		for _, dir := range ancestors(cmp.Or(info.Real, info.Path))[1:] {
			mark(dir)
		}
	}
	var walk func(dir string, depth int)
	walk = func(dir string, depth int) {
		entries, err := os.ReadDir(dir)
		for _, entry := range entries {
			if len(s.entries) > maxEntries {
				return
			}
			switch info := note(dir + "/" + entry.Name()); {
			case info.Kind == Regular && slices.Contains(marks.Documents, entry.Name()):
				keep(info.Path)
			case info.Kind == Directory && entry.Name()[0] != '.':
				if info.Link {
					markAbove(info)
				}
				if depth > 0 {
					walk(info.Path, depth-1)
				}
			}
		}
		s.listed[dir] = err == nil
	}
	for _, dir := range dirs {
		mark(dir)
		for _, name := range marks.Texts {
			if info := s.entries[Resolve(dir, name)]; info.Kind == Regular {
				keep(info.Path)
			}
		}
		for _, name := range marks.Trees {
			if info := s.entries[Resolve(dir, name)]; info.Kind == Directory {
				markAbove(info)
				walk(info.Path, marks.Depth)
			}
		}
	}
	return s, nil
}
