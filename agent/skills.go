package agent

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/codexacpremote/codex-acp-remote/executor"
	"github.com/codexacpremote/codex-acp-remote/internal/codex"
	"github.com/codexacpremote/codex-acp-remote/internal/execserver"
	"github.com/codexacpremote/codex-acp-remote/internal/prompts"
)

// surveyLife is how old the survey may be at a turn's start before another is begun.
// Codex's own watch on skills is throttled to twice this.
const surveyLife = 5 * time.Second

// skillState is what a thread knows of skills. It is guarded by the thread's state.
type skillState struct {
	// own are the skills on this machine.
	own []codex.Skill
	// loaded identifies the workspace's skills that Codex has.
	loaded [sha256.Size]byte
	// touched is set when a turn may have changed them, until the survey that follows has been seen.
	touched bool
}

// lookOver runs once a thread is loaded: it reports a workspace that cannot be reached, and offers the skills as commands.
func (t *thread) lookOver() {
	defer close(t.lookedOver)
	ctx := t.a.ctx
	if err := t.workspace.AwaitSurvey(ctx); err != nil && !isClosed(t.stopped) {
		t.notify("warning", "The workspace could not be examined, so its AGENTS.md and skills are not loaded: "+err.Error())
	}
	if err := t.listOwnSkills(ctx, false); err != nil {
		t.log.Debug("the skills could not be listed", "error", err)
	}
}

// listOwnSkills with reload also empties Codex's cache of the workspace's.
func (t *thread) listOwnSkills(ctx context.Context, reload bool) error {
	// Codex looks for a project's skills on its own disk here, so it is given a folder that is no project.
	result, err := codex.ListSkills.Call(ctx, t.codex, codex.SkillParams{Cwds: []string{t.codex.Home}, ForceReload: reload})
	if err != nil {
		return err
	}
	var own []codex.Skill
	for _, group := range result.Data {
		own = append(own, slices.DeleteFunc(group.Skills, func(s codex.Skill) bool { return !s.Enabled })...)
	}
	t.state.Lock()
	t.skills.own = own
	t.state.Unlock()
	t.advertiseWith(t.allSkills(ctx))
	return nil
}

// allSkills returns the workspace's skills, then this machine's.
func (t *thread) allSkills(ctx context.Context) []codex.Skill {
	var skills []codex.Skill
	documents := t.workspace.Documents(ctx)
	for _, p := range slices.Sorted(maps.Keys(documents)) {
		if path.Base(p) == execserver.Landmarks.Document {
			name, description := prompts.Heading(documents[p])
			skills = append(skills, codex.Skill{Name: cmp.Or(name, path.Base(path.Dir(p))), Description: description, Path: p})
		}
	}
	t.state.Lock()
	defer t.state.Unlock()
	return append(skills, t.skills.own...)
}

func (t *thread) skillDigest(ctx context.Context) [sha256.Size]byte {
	documents := t.workspace.Documents(ctx)
	digest := sha256.New()
	for _, p := range slices.Sorted(maps.Keys(documents)) {
		if path.Base(p) == execserver.Landmarks.Document {
			_, _ = fmt.Fprintf(digest, "%q %q\n", p, documents[p])
		}
	}
	return [sha256.Size]byte(digest.Sum(nil))
}

// beforeTurn has Codex load the workspace's skills again if they have changed. Codex cannot watch
// a far disk, so we survey it: out of the turn's way, unless this turn is likely to need the result.
func (t *thread) beforeTurn(p *prompt) error {
	ctx := p.ctx
	t.state.Lock()
	needed := t.skills.touched
	t.skills.touched = false
	t.state.Unlock()
	surveyed := t.workspace.SurveyedAt()
	if surveyed.IsZero() || t.mentionsUnknownSkill(p) {
		needed = true
		_ = t.workspace.AwaitSurvey(ctx) // one that began earlier would not do
		t.workspace.Resurvey()
	} else if time.Since(surveyed) > surveyLife && !needed {
		t.workspace.Resurvey()
	}
	if needed {
		_ = t.workspace.AwaitSurvey(ctx) // the last good one stays
	}
	return t.reloadSkills(ctx)
}

func (t *thread) reloadSkills(ctx context.Context) error {
	digest := t.skillDigest(ctx)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	t.state.Lock()
	changed := t.skills.loaded != digest
	t.skills.loaded = digest
	t.state.Unlock()
	if !changed {
		return nil
	}
	t.env.OfferDocuments(true)
	return t.listOwnSkills(t.a.ctx, true)
}

func (t *thread) mentionsUnknownSkill(p *prompt) bool {
	for word := range strings.FieldsSeq(firstText(p.blocks)) {
		name, mentions := strings.CutPrefix(strings.TrimRight(strings.TrimPrefix(word, "/"), ".,:;!?"), "$")
		if mentions && name != "" && name[0] >= 'a' && name[0] <= 'z' &&
			!slices.ContainsFunc(t.allSkills(p.ctx), func(s codex.Skill) bool { return s.Name == name }) {
			return true
		}
	}
	return false
}

// afterTurn surveys the workspace again if the turn's commands or patches name what a survey looks for.
func (t *thread) afterTurn() {
	t.state.Lock()
	touched := slices.ContainsFunc(slices.Concat(t.turn.scripts, t.turn.edited), func(text string) bool {
		return slices.ContainsFunc([]string{".agents", "SKILL", "AGENTS", "skill", "git "}, func(word string) bool { return strings.Contains(text, word) })
	})
	t.skills.touched = t.skills.touched || touched
	t.state.Unlock()
	if touched {
		t.workspace.Resurvey()
	}
}

// readOwnSkill reads a file of a skill that is kept on this machine, and reports whether the path is one.
// Nothing else here can be read: not through "..", and not through a link that leaves the skill's folder.
func (t *thread) readOwnSkill(ctx context.Context, p string) (text string, ours bool, err error) {
	if _, inside := executor.Rel(t.roots[0], p); inside && !strings.Contains(p, "/skills/") {
		return "", false, nil
	}
	select {
	case <-t.lookedOver:
	case <-ctx.Done():
		return "", true, context.Cause(ctx)
	}
	t.state.Lock()
	own := t.skills.own
	t.state.Unlock()
	for _, skill := range own {
		dir := executor.Clean(filepath.Dir(skill.Path))
		if _, holdsHome := executor.Rel(dir, executor.Clean(t.codex.Home)); holdsHome {
			continue
		}
		if rel, inside := executor.Rel(dir, p); inside {
			text, err = readWithin(dir, rel)
			return text, true, err
		}
	}
	return "", false, nil
}

func readWithin(dir, rel string) (string, error) {
	file, err := os.OpenInRoot(dir, rel)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, executor.MaxFileSize))
	return string(data), err
}
