package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/coder/acp-go-sdk"

	"github.com/codexacpremote/codex-acp-remote/internal/codex"
	"github.com/codexacpremote/codex-acp-remote/internal/jsonrpc"
)

// An option is one of a session's settings, as the client shows it. It is left out while it has no choices.
type option struct {
	id, name, category string
	choices            func(*catalog, settings) []choice
	get                func(*catalog, settings) string
	set                func(c *catalog, s *settings, value string)
}

type choice struct {
	Value       string `json:"value"`
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
}

var options = []option{
	{
		"mode", "Mode", "mode",
		func(c *catalog, _ settings) (choices []choice) {
			for _, m := range c.modes() {
				choices = append(choices, choice{m.id, m.name, m.description})
			}
			return choices
		},
		func(_ *catalog, s settings) string { return s.mode.id },
		func(_ *catalog, s *settings, value string) { s.mode, _ = findMode(value) },
	},
	{
		"model", "Model", "model",
		func(c *catalog, s settings) (choices []choice) {
			for _, m := range c.offeredModels(s) {
				choices = append(choices, choice{m.Model, m.DisplayName, m.Description})
			}
			return choices
		},
		func(_ *catalog, s settings) string { return s.model },
		func(c *catalog, s *settings, value string) { *s = c.withModel(*s, value) },
	},
	{
		"reasoning_effort", "Reasoning effort", "thought_level",
		func(c *catalog, s settings) []choice { return effortsOf(c.model(s.model)) },
		func(_ *catalog, s settings) string { return s.effort },
		func(_ *catalog, s *settings, value string) { s.effort = value },
	},
	{
		"fast-mode", "Fast mode", "speed",
		func(c *catalog, s settings) []choice {
			if tier, has := fastTierOf(c.model(s.model)); has {
				return []choice{{"off", "Standard", ""}, {"on", "Fast", tier.Description}}
			}
			return nil
		},
		func(_ *catalog, s settings) string { return map[bool]string{false: "off", true: "on"}[s.fast] },
		func(_ *catalog, s *settings, value string) { s.fast = value == "on" },
	},
	{
		"collaboration_mode", "Planning", "collaboration_mode",
		func(*catalog, settings) []choice {
			return []choice{{"default", "Default", "Codex does the work."}, {"plan", "Plan", "Codex explores, asks and proposes a plan first."}}
		},
		func(_ *catalog, s settings) string { return s.collaboration },
		func(_ *catalog, s *settings, value string) { s.collaboration = value },
	},
	{
		"web_search", "Web search", "model_config",
		func(c *catalog, s settings) (choices []choice) {
			for _, value := range c.webSearchModes(s) {
				choices = append(choices, choice{Value: value, Name: capitalized(value)})
			}
			return choices
		},
		(*catalog).webSearch,
		func(_ *catalog, s *settings, value string) { s.webSearch = value },
	},
}

func effortsOf(m codex.Model) (choices []choice) {
	for _, e := range m.Efforts {
		choices = append(choices, choice{e.Effort, capitalized(e.Effort), e.Description})
	}
	return choices
}

// offeredModels returns Codex's visible ones, and any other that the user has chosen.
func (c *catalog) offeredModels(s settings) []codex.Model {
	models := slices.DeleteFunc(slices.Clone(c.models), func(m codex.Model) bool { return m.Hidden })
	for _, chosen := range []string{c.config.Model, s.model} {
		if chosen != "" && !slices.ContainsFunc(models, func(m codex.Model) bool { return m.Model == chosen }) {
			models = append(models, c.model(chosen))
		}
	}
	return models
}

type configOption struct {
	Type     string   `json:"type"`
	ID       string   `json:"id"`
	Name     string   `json:"name"`
	Category string   `json:"category"`
	Current  string   `json:"currentValue"`
	Choices  []choice `json:"options"`
}

func (c *catalog) options(s settings) (shown []configOption) {
	for _, o := range options {
		if choices := o.choices(c, s); len(choices) > 0 {
			shown = append(shown, configOption{"select", o.id, o.name, o.category, o.get(c, s), choices})
		}
	}
	return shown
}

func (c *catalog) modeState(s settings) acp.SessionModeState {
	state := acp.SessionModeState{CurrentModeId: acp.SessionModeId(s.mode.id)}
	for _, m := range c.modes() {
		state.AvailableModes = append(state.AvailableModes, acp.SessionMode{Id: acp.SessionModeId(m.id), Name: m.name, Description: &m.description})
	}
	return state
}

// modelState lists what session/set_model takes, for clients that have no config options.
type modelState struct {
	Current   string      `json:"currentModelId"`
	Available []modelInfo `json:"availableModels"`
}

type modelInfo struct {
	ID   string `json:"modelId"`
	Name string `json:"name"`
}

func modelID(model, effort string) string { return strings.TrimSuffix(model+"/"+effort, "/") }

func (c *catalog) modelState(s settings) modelState {
	state := modelState{Current: modelID(s.model, s.effort)}
	for _, m := range c.offeredModels(s) {
		for _, e := range m.Efforts {
			state.Available = append(state.Available, modelInfo{modelID(m.Model, e.Effort), m.DisplayName + " (" + e.Effort + ")"})
		}
		if len(m.Efforts) == 0 {
			state.Available = append(state.Available, modelInfo{m.Model, m.DisplayName})
		}
	}
	return state
}

// An assignment changes settings, or says why it cannot.
type assignment func(*catalog, *settings) error

// setOption gives an option one of the values that it offers.
func setOption(id, value string) assignment {
	return func(c *catalog, s *settings) error {
		o, known := find(options, func(o option) bool { return o.id == id })
		if !known {
			return invalid("there is no option %q", id)
		}
		var values []string
		for _, offered := range o.choices(c, *s) {
			values = append(values, offered.Value)
		}
		if !slices.Contains(values, value) {
			return invalid("%s cannot be %q here; the choices are: %s", id, value, cmp.Or(strings.Join(values, ", "), "none"))
		}
		o.set(c, s, value)
		return nil
	}
}

// choose makes the whole assignment or none of it, tells the client, and saves it.
// A mode holds at once; the rest hold from the next turn.
func (s *session) choose(ctx context.Context, assign assignment) ([]configOption, error) {
	before, after, c, err := s.assign(assign)
	jsonrpc.Proceed(ctx)
	if err != nil {
		return nil, err
	}
	shown := c.options(after)
	if after.mode != before.mode {
		s.view.send(modeUpdate{"current_mode_update", after.mode.id})
	}
	if after != before {
		s.view.send(optionsUpdate{"config_option_update", shown})
		s.saveOrWarn()
	}
	return shown, nil
}

func (s *session) assign(assign assignment) (before, after settings, c *catalog, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	before, after, c = s.settings, s.settings, s.catalog
	if err := assign(c, &after); err != nil {
		return before, after, c, err
	}
	if after.webSearch != before.webSearch && s.thread != nil && s.thread.working() {
		return before, after, c, invalid("web search cannot change while a turn or a background command is running")
	}
	if after.mode != before.mode {
		clear(s.allowed)
	}
	s.settings = after
	return before, after, c, nil
}

func (a *agent) choose(ctx context.Context, id acp.SessionId, assign assignment) ([]configOption, error) {
	s, err := a.session(id)
	if err != nil {
		return nil, err
	}
	return s.choose(ctx, assign)
}

func (a *agent) setMode(ctx context.Context, req acp.SetSessionModeRequest) (none, error) {
	_, err := a.choose(ctx, req.SessionId, setOption("mode", string(req.ModeId)))
	return none{}, err
}

type setModelRequest struct {
	sessionRef
	ModelID string `json:"modelId"`
}

// setModel takes any model, because a host may know of ones that Codex does not list.
func (a *agent) setModel(ctx context.Context, req setModelRequest) (none, error) {
	model, effort := splitModel(strings.TrimSpace(req.ModelID))
	_, err := a.choose(ctx, req.SessionID, func(c *catalog, s *settings) error {
		if model == "" {
			return invalid("modelId names no model")
		}
		if *s = c.withModel(*s, model); effort != "" && len(c.model(model).Efforts) > 0 {
			return setOption("reasoning_effort", effort)(c, s)
		}
		s.effort = cmp.Or(effort, s.effort)
		return nil
	})
	return none{}, err
}

type setOptionRequest struct {
	sessionRef
	ConfigID string `json:"configId"`
	// Value is a string, or a boolean for a switch.
	Value json.RawMessage `json:"value"`
}

func (a *agent) setConfigOption(ctx context.Context, req setOptionRequest) (optionsUpdate, error) {
	value, isSwitch := map[string]string{"true": "on", "false": "off"}[string(req.Value)]
	if !isSwitch && json.Unmarshal(req.Value, &value) != nil {
		return optionsUpdate{}, invalid("an option's value must be a string")
	}
	shown, err := a.choose(ctx, req.SessionID, setOption(req.ConfigID, value))
	return optionsUpdate{Options: shown}, err
}
