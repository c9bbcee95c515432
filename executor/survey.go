package executor

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"
	"time"
)

// maxEntries bounds the trees that a survey lists.
const maxEntries = 5000

// Landmarks say what an engine looks for in the working directory and each
// folder above it. One survey answers all those questions at once.
// Names are relative paths with no spaces or wildcards.
type Landmarks struct {
	// Markers only need to exist.
	Markers []string
	// Texts are files that are read.
	Texts []string
	// Trees are folders that are listed, Depth levels deep. Files in them with the names in Documents are read.
	Trees     []string
	Depth     int
	Documents []string
}

func (l Landmarks) all() []string { return slices.Concat(l.Markers, l.Texts, l.Trees) }

// System describes the workspace's machine.
type System struct {
	// OS is linux, macos, windows, or another name in lower case. It and Home may be empty.
	OS, Shell, Home, TempDir string
}

var defaultSystem = System{Shell: "/bin/sh", TempDir: "/tmp"}

// A survey does not change once it is made.
type survey struct {
	at     time.Time
	took   time.Duration
	system System
	screen bool // terminals return a rendered screen, not bytes
	banner bool // terminals may show something before our script's output

	names    []string
	entries  map[string]Info
	children map[string][]string
	byReal   map[string]string // the entry behind each real path, which an engine may go on to use
	marked   map[string]bool   // folders whose landmarks are all in entries
	listed   map[string]bool   // folders whose children are all in entries
	texts    map[string]string
}

func newSurvey(marks Landmarks) *survey {
	return &survey{
		at: time.Now(), names: marks.all(), entries: map[string]Info{}, children: map[string][]string{}, byReal: map[string]string{},
		marked: map[string]bool{}, listed: map[string]bool{}, texts: map[string]string{},
	}
}

func (s *survey) add(info Info) {
	if _, seen := s.entries[info.Path]; !seen && info.Kind != Missing {
		s.entries[info.Path] = info
		if dir := path.Dir(info.Path); dir != info.Path {
			s.children[dir] = append(s.children[dir], info.Path)
		}
		if info.Real != "" && s.byReal[info.Real] != info.Real {
			s.byReal[info.Real] = info.Path
		}
	}
}

// lookup also knows that a path is missing if it, or a folder above it, was looked for in vain.
func (s *survey) lookup(p string) (info Info, known bool) {
	if info, known = s.entries[p]; known {
		return info, true
	}
	if info, known = s.entries[s.byReal[p]]; known {
		return Info{Path: p, Kind: info.Kind, Real: p}, true
	}
	for _, above := range ancestors(p) {
		if _, exists := s.entries[above]; exists || s.byReal[above] != "" {
			break
		}
		if s.listed[path.Dir(above)] || s.listed[s.byReal[path.Dir(above)]] || slices.ContainsFunc(s.names, func(name string) bool {
			dir, found := strings.CutSuffix(above, "/"+name)
			dir = Clean(dir + "/")
			return found && (s.marked[dir] || s.marked[s.byReal[dir]])
		}) {
			return Info{Path: p}, true
		}
	}
	return info, false
}

// Resurvey starts a new survey, unless one is under way. Until it ends, the last one answers.
func (w *Workspace) Resurvey() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.surveying != nil && !w.surveying.ended() {
		return
	}
	w.surveying = startTask(w, func(ctx context.Context) (*survey, error) {
		dirs := slices.Concat(ancestors(w.Cwd()), w.cfg.Roots[1:])
		began := time.Now()
		s, err := w.disk.survey(ctx, dirs, w.cfg.Landmarks)
		if err != nil {
			if ctx.Err() == nil {
				w.cfg.Log.Warn("the workspace could not be surveyed", "error", err)
			}
			return nil, err
		}
		w.mu.Lock()
		defer w.mu.Unlock()
		w.survey, s.took = s, time.Since(began)
		return s, nil
	})
}

// AwaitSurvey waits for the survey under way, if any, and returns the latest one's error.
func (w *Workspace) AwaitSurvey(ctx context.Context) error {
	w.mu.Lock()
	surveying := w.surveying
	w.mu.Unlock()
	_, err := surveying.wait(ctx)
	return err
}

// surveyed returns the last good survey. It waits only if there is none.
func (w *Workspace) surveyed(ctx context.Context) (*survey, error) {
	w.mu.Lock()
	s, surveying := w.survey, w.surveying
	w.mu.Unlock()
	if s != nil {
		return s, nil
	}
	return surveying.wait(ctx)
}

// LastSurvey returns when the last good survey was made, or the zero time, and how long it took.
func (w *Workspace) LastSurvey() (at time.Time, took time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.survey == nil {
		return time.Time{}, 0
	}
	return w.survey.at, w.survey.took
}

// System describes the workspace's machine. With an error it returns likely values.
func (w *Workspace) System(ctx context.Context) (System, error) {
	s, err := w.surveyed(ctx)
	if err != nil {
		return defaultSystem, err
	}
	return s.system, nil
}

// Landmark returns what the last survey knows of a path.
func (w *Workspace) Landmark(ctx context.Context, p string) (info Info, known bool) {
	s, err := w.surveyed(ctx)
	if err != nil {
		// The rest of the questions would fail too, each in its own time.
		s = newSurvey(w.cfg.Landmarks)
		for _, dir := range ancestors(w.Cwd()) {
			s.marked[dir] = true
		}
	}
	return s.lookup(p)
}

// Stat answers from the last survey where it can, else from the disk.
func (w *Workspace) Stat(ctx context.Context, p string) (Info, error) {
	if info, known := w.Landmark(ctx, p); known {
		return info, nil
	}
	infos, err := w.disk.inspect(ctx, []string{p})
	if err != nil {
		return Info{}, err
	}
	return infos[0], nil
}

// Tree returns what the last survey found under one of the Trees, and whether that is all.
func (w *Workspace) Tree(ctx context.Context, dir string) (entries []Info, whole bool) {
	s, err := w.surveyed(ctx)
	if err != nil {
		return nil, false
	}
	var list func(string)
	list = func(dir string) {
		for _, p := range s.children[dir] {
			entries = append(entries, s.entries[p])
			list(p)
		}
	}
	dir = cmp.Or(s.byReal[dir], dir)
	list(dir)
	return entries, s.listed[dir]
}

// Documents returns the Texts and Documents of the last survey, by path. The caller must not change the map.
func (w *Workspace) Documents(ctx context.Context) map[string]string {
	s, err := w.surveyed(ctx)
	if err != nil {
		return nil
	}
	return s.texts
}

// Document returns one of the Documents, by its path or its real path.
func (w *Workspace) Document(ctx context.Context, p string) (text string, known bool) {
	s, err := w.surveyed(ctx)
	if err != nil {
		return "", false
	}
	if text, known = s.texts[p]; !known {
		text, known = s.texts[s.byReal[p]]
	}
	return text, known
}

// SurveyNow makes a survey that sees every change made before the call. If that fails, the last good one stays.
func (w *Workspace) SurveyNow(ctx context.Context) {
	_ = w.AwaitSurvey(ctx) // one that began earlier would not do
	w.Resurvey()
	_ = w.AwaitSurvey(ctx)
}
