package demo

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/codexacpremote/codex-acp-remote/agent"
	"github.com/codexacpremote/codex-acp-remote/internal/place"
	"github.com/codexacpremote/codex-acp-remote/internal/scripted"
)

// A Stage is a scripted model and a Codex home that knows no other.
// While it is set, this process's environment leads to it, so there can be only one.
type Stage struct {
	// Options are the user's, less all that could reach their model or their sessions.
	Options agent.Options

	model *scripted.Server
	undo  []func()
}

// Set sets the stage. The caller strikes it.
func Set(opts agent.Options) (*Stage, error) {
	home, err := scratchHome()
	if err != nil {
		return nil, fmt.Errorf("cannot make a scratch home for Codex: %w", err)
	}
	opts.Config, opts.NoPersist, opts.SessionDir = nil, true, filepath.Join(home, "sessions")
	s := &Stage{Options: opts, undo: []func(){func() { _ = os.RemoveAll(home) }}}
	if s.model, err = scripted.Start(); err == nil {
		s.undo = append(s.undo, func() { _ = s.model.Close() })
		err = errors.Join(s.model.WriteConfig(home, scripted.Config{}), s.setenv("CODEX_HOME", home), s.setenv("CODEX_SQLITE_HOME", home),
			s.setenv("NO_PROXY", "127.0.0.1,"+os.Getenv("NO_PROXY")))
	}
	if err != nil {
		s.Strike()
		return nil, err
	}
	return s, nil
}

// scratchHome avoids the temporary folder if it can: there, Codex refuses to make its helper programs.
func scratchHome() (string, error) {
	if cache, err := os.UserCacheDir(); err == nil && os.MkdirAll(cache, 0o700) == nil {
		if home, err := os.MkdirTemp(cache, "codex-acp-remote-"); err == nil {
			return home, nil
		}
	}
	return os.MkdirTemp("", "codex-acp-remote-")
}

func (s *Stage) setenv(name, value string) error {
	old, had := os.LookupEnv(name)
	s.undo = append(s.undo, func() {
		if _ = os.Unsetenv(name); had {
			_ = os.Setenv(name, old)
		}
	})
	return os.Setenv(name, value)
}

// Strike stops the model, removes the home and restores the environment.
func (s *Stage) Strike() {
	for _, undo := range s.undo {
		undo()
	}
}

// A Project is a scratch folder with a failing script, which the stage's model mends when it is given Prompt.
type Project struct {
	Dir string

	place  *place.Place
	script *scripted.Script
}

// Project makes one in a place's temporary folder. The caller removes it.
func (s *Stage) Project(ctx context.Context, p *place.Place) (*Project, error) {
	dir, err := p.Sh(ctx, `d=$(mktemp -d "${TMPDIR:-/tmp}/codex-demo.XXXXXX") && cd "$d" && printf %s "$1" >mean.sh && printf %s "$2" >test.sh && pwd -P`, broken, test)
	if err != nil {
		return nil, fmt.Errorf("cannot make a scratch folder: %w", err)
	}
	return &Project{Dir: dir, place: p, script: s.model.Script(Prompt, steps()...)}, nil
}

// Remove removes the folder, even after an interruption.
func (p *Project) Remove() {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	_, _ = p.place.Sh(ctx, `rm -rf "$1"`, p.Dir) // if the place is lost, a small temporary folder stays
}
