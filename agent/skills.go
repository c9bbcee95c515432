package agent

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/coder/acp-go-sdk"

	"github.com/codexacpremote/codex-acp-remote/executor"
	"github.com/codexacpremote/codex-acp-remote/internal/codex"
	"github.com/codexacpremote/codex-acp-remote/internal/execserver"
	"github.com/codexacpremote/codex-acp-remote/internal/prompts"
	"github.com/codexacpremote/codex-acp-remote/internal/rescue"
)

const (
	skillFile = "SKILL.md"
	// surveyLife is how old the survey may be at a turn's start before another is begun.
	// Codex's own watch on skills is throttled to twice this.
	surveyLife = 5 * time.Second
	// quickSurvey is the longest survey that nobody would notice a turn waiting for.
	quickSurvey = 50 * time.Millisecond
)

// skillState is what a thread knows of skills. It is guarded by the thread's state.
type skillState struct {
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
	if _, err := t.offerSkills(ctx, false); err != nil {
		t.log.Debug("the skills could not be listed", "error", err)
	}
}

// ownSkills returns the skills on this machine. With reload, Codex also empties its cache of the workspace's.
func (t *thread) ownSkills(ctx context.Context, reload bool) (own []codex.Skill, err error) {
	// Codex looks for a project's skills on its own disk here, so it is given a folder that is no project.
	result, err := codex.ListSkills.Call(ctx, t.codex, codex.SkillParams{Cwds: []string{t.codex.Home}, ForceReload: reload})
	for _, group := range result.Data {
		own = append(own, slices.DeleteFunc(group.Skills, func(s codex.Skill) bool { return !s.Enabled })...)
	}
	return own, err
}

// offerSkills makes commands of the workspace's skills, then this machine's, and returns them.
func (t *thread) offerSkills(ctx context.Context, reload bool) ([]codex.Skill, error) {
	own, err := t.ownSkills(ctx, reload)
	if err != nil {
		return nil, err
	}
	skills := append(append([]codex.Skill{}, t.workspaceSkills(ctx)...), own...)
	t.advertiseWith(skills)
	return skills, nil
}

func (t *thread) workspaceSkills(ctx context.Context) (skills []codex.Skill) {
	documents := t.workspace.Documents(ctx)
	for _, p := range slices.Sorted(maps.Keys(documents)) {
		if path.Base(p) == skillFile {
			name, description := prompts.Heading(documents[p])
			skills = append(skills, codex.Skill{Name: cmp.Or(name, path.Base(path.Dir(p))), Description: description, Path: p})
		}
	}
	return skills
}

func (t *thread) skillDigest(ctx context.Context) [sha256.Size]byte {
	documents := t.workspace.Documents(ctx)
	digest := sha256.New()
	for _, p := range slices.Sorted(maps.Keys(documents)) {
		if !slices.Contains(execserver.Landmarks.Texts, path.Base(p)) {
			_, _ = fmt.Fprintf(digest, "%q %q\n", p, documents[p])
		}
	}
	return [sha256.Size]byte(digest.Sum(nil))
}

// beforeTurn has Codex load the workspace's skills again if they have changed. Codex cannot watch a far
// disk, so we survey it. The turn waits for that only if it is sure to need the result, or the link is fast.
func (t *thread) beforeTurn(p *prompt) error {
	ctx, text := p.ctx, firstText(p.blocks)
	t.state.Lock()
	touched, applied, began := t.skills.touched, t.applied, len(t.turns) > 0
	t.skills.touched = false
	t.state.Unlock()
	newMode := began && applied.mode != t.mode()
	switch at, took := t.workspace.LastSurvey(); {
	case at.IsZero(), newMode, slices.ContainsFunc(p.blocks, mentionsSkill), strings.HasPrefix(text, "/review"): // Codex is about to read files afresh
		t.workspace.SurveyNow(ctx)
		t.env.OfferDocuments(true)
	case time.Since(at) > surveyLife && took < quickSurvey:
		t.workspace.SurveyNow(ctx)
	case touched:
		_ = t.workspace.AwaitSurvey(ctx) // the last good one stays
	case time.Since(at) > surveyLife:
		defer rescue.Go(t.log, func() { t.catchUpOnSkills(t.context()) })
	}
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
	_, err := t.offerSkills(t.a.ctx, true)
	return err
}

// catchUpOnSkills surveys while a turn runs. Codex loads skills only between turns, so the model is told of a change directly.
func (t *thread) catchUpOnSkills(ctx context.Context) {
	before := t.skillDigest(ctx)
	if t.workspace.SurveyNow(ctx); ctx.Err() != nil || t.skillDigest(ctx) == before {
		return
	}
	note := "The workspace's skills have changed. They are now:"
	for _, skill := range t.workspaceSkills(ctx) {
		note += fmt.Sprintf("\n- %q (file %q): %q", skill.Name, skill.Path, headline(skill.Description, 3*maxTitle))
	}
	if err := t.tell(t.ref.ThreadID, note); err != nil {
		t.log.Debug("the model was not told of changed skills", "error", err)
	}
}

// mentionsSkill reports whether a block has a word like $name. $HOME and $1 are not.
func mentionsSkill(block acp.ContentBlock) bool {
	if block.Text == nil {
		return false
	}
	for _, after := range strings.Split(block.Text.Text, "$")[1:] {
		if name := after[:min(2, len(after))]; name != strings.ToUpper(name) && unicode.IsLetter(rune(name[0])) {
			return true
		}
	}
	return false
}

// afterTurn surveys the workspace again if the turn may have changed what a survey finds.
func (t *thread) afterTurn() {
	t.env.OfferDocuments(false)
	t.state.Lock()
	touched := len(t.turn.scripts) > 0 || slices.ContainsFunc(t.turn.edited, func(p string) bool {
		return strings.Contains(p, "/.agents/") || slices.Contains(execserver.Landmarks.Texts, path.Base(p)) || path.Base(p) == skillFile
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
	own, err := t.ownSkills(ctx, false)
	if err != nil {
		return "", false, err
	}
	listed := map[string]bool{}
	for _, skill := range own {
		listed[skill.Path] = true
	}
	// The model may know a skill by a link to its folder. The outermost folder counts, so that no link leads on from there.
	for i := 1; i < len(p); i++ {
		if p[i] != '/' {
			continue
		}
		dir := executor.Native(p[:i])
		if target, err := filepath.EvalSymlinks(dir); err == nil && listed[filepath.Join(target, skillFile)] {
			if _, holdsHome := executor.Rel(executor.Clean(target), executor.Clean(t.codex.Home)); !holdsHome {
				text, err = readWithin(target, p[i+1:])
				return text, true, err
			}
		}
	}
	return "", false, nil
}

func readWithin(dir, rel string) (string, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return "", err
	}
	defer func() { _ = root.Close() }()
	switch info, err := root.Stat(rel); {
	case err != nil:
		return "", err
	case !info.Mode().IsRegular(): // opening a FIFO would block
		return "", fmt.Errorf("%s is not a regular file", rel)
	case info.Size() > executor.MaxFileSize:
		return "", fmt.Errorf("%s is %w", rel, executor.ErrTooLarge)
	}
	data, err := root.ReadFile(rel)
	if err == nil && !executor.IsText(string(data)) {
		return "", fmt.Errorf("%s is not UTF-8 text", rel)
	}
	return string(data), err
}
