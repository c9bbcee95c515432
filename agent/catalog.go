package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/codexacpremote/codex-acp-remote/executor"
	"github.com/codexacpremote/codex-acp-remote/internal/codex"
	"github.com/codexacpremote/codex-acp-remote/sessionstore"
)

// A mode says what the model may do unasked. docs/modes.md has the table.
type mode struct {
	id, name, description string
	// Codex's three names for it.
	sandbox, policy, profile string
}

var (
	readOnly   = mode{"read-only", "Read only", "Codex reads. It asks before any edit, and before a command that could change something.", "read-only", "readOnly", ":read-only"}
	auto       = mode{"auto", "Auto", "Codex edits the workspace. It asks before other edits, and before a command that no sandbox confines.", "workspace-write", "workspaceWrite", ":workspace"}
	fullAccess = mode{"full-access", "Full access", "Codex edits any file and runs any command without asking.", "danger-full-access", "dangerFullAccess", ":danger-full-access"}
	modes      = []mode{readOnly, auto, fullAccess}
)

func findMode(id string) (mode, bool) {
	return find(modes, func(m mode) bool { return m.id == id })
}

func find[T any](items []T, match func(T) bool) (item T, found bool) {
	if i := slices.IndexFunc(items, match); i >= 0 {
		return items[i], true
	}
	return item, false
}

// fastTier is Codex's name for fast mode's service tier.
const fastTier = "priority"

// settings are the user's choices for a session.
type settings struct {
	mode          mode
	model, effort string
	fast          bool
	collaboration string
	webSearch     string
}

// A catalog is what Codex offered when a session was opened. It does not change.
type catalog struct {
	account
	config       codex.Config
	requirements codex.Requirements
	models       []codex.Model
}

func readCatalog(ctx context.Context, server *codex.Server, cwd string) (*catalog, error) {
	c := &catalog{}
	var group errgroup.Group
	group.Go(func() error {
		result, err := codex.ReadConfig.Call(ctx, server, codex.ConfigParams{Cwd: executor.Native(cwd)})
		c.config = result.Config
		return err
	})
	group.Go(func() error {
		result, err := codex.ReadRequirements.Call(ctx, server, nil)
		c.requirements = result.Requirements
		return err
	})
	group.Go(func() (err error) {
		c.account, err = readAccount(ctx, server)
		return err
	})
	group.Go(func() (err error) {
		c.models, err = codex.Pages(func(cursor string) (codex.Page[codex.Model], error) {
			return codex.ListModels.Call(ctx, server, codex.ModelParams{Cursor: cursor, IncludeHidden: true})
		})
		return err
	})
	return c, group.Wait()
}

func permits(allowed []string, value string) bool {
	return allowed == nil || slices.Contains(allowed, value)
}

func (c *catalog) approvalPolicies() (names []string) {
	for _, policy := range c.requirements.ApprovalPolicies {
		names = append(names, policy.Name)
	}
	return names
}

// modes returns those that the administrator allows.
func (c *catalog) modes() []mode {
	return slices.DeleteFunc(slices.Clone(modes), func(m mode) bool {
		profiles := c.requirements.PermissionProfiles
		return !permits(c.requirements.SandboxModes, m.sandbox) || profiles != nil && !profiles[m.profile] ||
			m == fullAccess && !permits(c.approvalPolicies(), "never")
	})
}

// webSearchModes returns those that can hold with these settings.
func (c *catalog) webSearchModes(s settings) []string {
	return slices.DeleteFunc([]string{"disabled", "cached", "indexed", "live"}, func(m string) bool {
		s.webSearch = m
		return m != "disabled" && !permits(c.requirements.WebSearchModes, m) || c.webSearch(s) != m
	})
}

// webSearch returns what the model gets: in full access, Codex makes a cached search live.
func (c *catalog) webSearch(s settings) string {
	if s.mode == fullAccess && s.webSearch == "cached" && permits(c.requirements.WebSearchModes, "live") {
		return "live"
	}
	return s.webSearch
}

// model returns Codex's entry for a model. One that it does not list, such as another provider's, has only a name.
func (c *catalog) model(id string) codex.Model {
	if m, listed := find(c.models, func(m codex.Model) bool { return m.Model == id }); listed {
		return m
	}
	return codex.Model{Model: id, DisplayName: id}
}

func fastTierOf(m codex.Model) (codex.ServiceTier, bool) {
	return find(m.ServiceTiers, func(tier codex.ServiceTier) bool { return tier.ID == fastTier })
}

// withModel changes the model. An effort that was chosen for another is no use to one whose efforts are not known.
func (c *catalog) withModel(s settings, model string) settings {
	if model != s.model && len(c.model(model).Efforts) == 0 {
		s.effort = c.config.ReasoningEffort
	}
	s.model = model
	return c.fit(s)
}

// fit makes the effort and the speed ones that the model has.
func (c *catalog) fit(s settings) settings {
	m := c.model(s.model)
	if len(m.Efforts) > 0 && !slices.ContainsFunc(effortsOf(m), func(e choice) bool { return e.Value == s.effort }) {
		s.effort = m.DefaultEffort
	}
	_, hasFast := fastTierOf(m)
	s.fast = s.fast && hasFast
	return s
}

// configuredMode returns the mode that the user's Codex settings come closest to. No approval policy that they can name is stricter than auto.
func (c *catalog) configuredMode() mode {
	m, found := find(modes, func(m mode) bool {
		return m.sandbox == c.config.SandboxMode || m.profile == c.config.DefaultPermissions
	})
	switch {
	case found:
		return m
	case c.config.DefaultPermissions != "": // a profile of the user's own, which may be strict
		return readOnly
	}
	return auto
}

// initial returns a new session's settings. asked is the mode that the agent was started with, if any.
func (c *catalog) initial(asked string) (settings, error) {
	preferred, _ := find(c.models, func(m codex.Model) bool { return m.IsDefault })
	s := c.fit(settings{
		mode: c.configuredMode(), model: cmp.Or(c.config.Model, preferred.Model), effort: c.config.ReasoningEffort,
		fast:          c.config.ServiceTier == fastTier || c.config.ServiceTier == "fast",
		collaboration: "default", webSearch: cmp.Or(c.config.WebSearch, "cached"),
	})
	if !permits(c.requirements.WebSearchModes, s.webSearch) {
		s.webSearch = "disabled"
	}
	allowed := c.modes()
	if m, named := findMode(asked); named && slices.Contains(allowed, m) {
		s.mode = m
	} else if named {
		s.mode = readOnly
		return s, fmt.Errorf("the managed requirements for Codex do not allow the mode %s", asked)
	}
	for !slices.Contains(allowed, s.mode) {
		if s.mode == readOnly {
			return s, errors.New("the managed requirements for Codex allow no mode as strict as the configured one; choose one with --mode")
		}
		s.mode = modes[slices.Index(modes, s.mode)-1]
	}
	return s, nil
}

// restored returns a saved session's settings, as far as they are still allowed.
func (c *catalog) restored(rec sessionstore.Record, asked string) settings {
	s, _ := c.initial(asked) // with an error its mode is the strictest
	if m, known := findMode(rec.Mode()); known && slices.Contains(c.modes(), m) {
		s.mode = m
	}
	if rec.ModelID != "" {
		s.model, s.effort = splitModel(rec.ModelID)
		if model, found := strings.CutSuffix(rec.ModelID, "/"+rec.ReasoningEffort); found {
			s.model = model
		}
		s.fast = rec.Fast
	}
	s.effort = cmp.Or(rec.ReasoningEffort, s.effort)
	if rec.CollaborationMode == "plan" {
		s.collaboration = "plan"
	}
	if rec.WebSearch != "" && permits(c.requirements.WebSearchModes, rec.WebSearch) {
		s.webSearch = rec.WebSearch
	}
	return c.fit(s)
}

// splitModel reads "model/effort". A model's own name may hold a slash.
func splitModel(id string) (model, effort string) {
	efforts := []string{"none", "minimal", "low", "medium", "high", "xhigh", "max", "ultra", "persistent"}
	if i := strings.LastIndexByte(id, '/'); i >= 0 && slices.Contains(efforts, id[i+1:]) {
		return id[:i], id[i+1:]
	}
	return id, ""
}

// threadOptions has Codex ask on request in every mode: we answer for the user where the mode allows, and MCP servers' questions still arrive.
//
// A thread starts read-only, and threadSettings gives it its mode before the first turn. One that started with leave to write would
// make Codex trust the project for good, and a .codex/config.toml there could then choose full access and start programs on this machine.
func (c *catalog) threadOptions(p place, s settings) codex.ThreadOptions {
	options := codex.ThreadOptions{
		Cwd: executor.Native(p.cwd()), Model: s.model, Sandbox: readOnly.sandbox, ApprovalPolicy: "on-request",
		Config: codex.ThreadConfig{UpdatePlan: true, WebSearch: s.webSearch},
	}
	if allowed := c.approvalPolicies(); !permits(allowed, options.ApprovalPolicy) {
		options.ApprovalPolicy = allowed[0]
	}
	if permits(c.requirements.ApprovalsReviewers, "user") {
		options.ApprovalsReviewer = "user"
	}
	if p.systemPrompt != "" {
		options.DeveloperInstructions = strings.TrimSpace(c.config.DeveloperInstructions + "\n\n" + p.systemPrompt)
	}
	return options
}

func (c *catalog) threadSettings(s settings) codex.SettingsParams {
	params := codex.SettingsParams{
		SandboxPolicy:     &codex.SandboxPolicy{Type: s.mode.policy},
		CollaborationMode: &codex.CollaborationMode{Mode: s.collaboration, Settings: codex.ModelSettings{Model: s.model, Effort: s.effort}},
	}
	if w := c.config.WorkspaceWrite; s.mode == auto {
		params.SandboxPolicy = &codex.SandboxPolicy{
			Type: auto.policy, WritableRoots: w.WritableRoots, NetworkAccess: w.NetworkAccess, ExcludeTmpdir: w.ExcludeTmpdir, ExcludeSlashTmp: w.ExcludeSlashTmp,
		}
	}
	if s.fast {
		params.ServiceTier = new(fastTier)
	} else if tier := c.config.ServiceTier; tier != fastTier && tier != "fast" {
		params.ServiceTier = unlessEmpty(tier)
	}
	return params
}
