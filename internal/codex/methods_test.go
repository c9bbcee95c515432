package codex

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
)

const (
	unlistedSetting = "the schema lists some of config.toml's keys, and allows others"
	override        = "the schema allows any of config.toml's keys here, and lists none"
)

// exceptions are the members that the schema leaves open, with the reason. Only the end-to-end tests hold them.
var exceptions = map[string]string{
	"Config.default_permissions":                 unlistedSetting,
	"Config.mcp_servers":                         unlistedSetting,
	"ThreadConfig.thread_unload_delay_secs":      override,
	"ThreadConfig.tools.update_plan.enabled":     override,
	"ThreadConfig.web_search":                    override,
	"ThreadConfig.mcp_optional_startup_grace_ms": override,
	"ThreadConfig.mcp_servers":                   override,
	"InjectParams.items":                         "they belong to the model's API",
	"Elicitation._meta":                          "MCP leaves it to the sender",
}

func TestMessagesMatchTheSchema(t *testing.T) {
	t.Parallel()
	p, version := generateProtocol(t), installedVersion(t)
	unneeded := maps.Clone(exceptions)
	for _, m := range messages {
		for _, d := range p.compare(m, coverage{}) {
			if delete(unneeded, d.member); !d.open || exceptions[d.member] == "" {
				t.Errorf("Codex %s, %s: %s %s", version, m.Name, d.member, d.what)
			}
		}
	}
	if version == TestedVersion && len(unneeded) > 0 {
		t.Errorf("these exceptions are no longer needed: %v", unneeded)
	}
	for _, name := range unwanted {
		if slices.ContainsFunc(messages, func(m Message) bool { return m.Name == name }) {
			t.Errorf("%s is unwanted, so its handler would never run", name)
		}
		if p.message("ServerNotification", name) == nil {
			t.Errorf("Codex %s has no notification %s to opt out of", version, name)
		}
	}
}

func (p protocol) compare(m Message, seen coverage) []difference {
	entry := p.message(m.Union, m.Name)
	if entry == nil {
		return []difference{{member: m.Name, what: "is not in " + m.Union}}
	}
	params := entry.Properties["params"]
	c := comparison{protocol: p, sending: m.Union == "ClientRequest", seen: seen}
	if m.Params != reflect.TypeFor[*None]() {
		c.value("params", m.Params, params)
	} else if !p.nullable(params) {
		c.note("params", "may not be null")
	}
	if m.Union == "ServerNotification" {
		return c.found
	}
	c.sending = !c.sending
	if result := p.result(m.Name, params); result != nil {
		c.value("result", m.Result, result)
	} else {
		c.note("result", "is not in the schema: see resultNames")
	}
	return c.found
}

// The test above is worth only as much as the comparison notices.
func TestComparisonNoticesChanges(t *testing.T) {
	t.Parallel()
	type ours struct {
		ID    string `json:"id"`
		Sizes []int  `json:"sizes,omitempty"`
	}
	const id, sizes = `"id": {"type": "string"}`, `"sizes": {"type": "array", "items": {"type": "integer"}}`
	object := func(required string, properties ...string) string {
		return `{"type": "object", "required": [` + required + `], "properties": {` + strings.Join(properties, ",") + `}}`
	}
	for name, test := range map[string]struct{ schema, sent, read string }{
		"no change":         {object(`"id"`, id, sizes), "", ""},
		"a new option":      {object("", id, sizes, `"more": true`), "", ""},
		"renamed":           {object("", sizes, `"key": true`), "ours.id", "ours.id"},
		"retyped":           {object("", sizes, `"id": {"type": "integer"}`), "ours.id", "ours.id"},
		"widened":           {object("", sizes, `"id": {"type": ["string", "integer"]}`), "", "ours.id"},
		"elements widened":  {object("", id, strings.Replace(sizes, "integer", "number", 1)), "", "ours.sizes"},
		"a new requirement": {object(`"more"`, id, sizes), "ours", ""},
		"no longer omitted": {object(`"sizes"`, id, sizes), "ours", ""},
		"a variant grew":    {`{"oneOf": [` + object("", id) + "," + object(`"more"`, sizes) + `]}`, "ours", ""},
	} {
		var s schema
		check(t, json.Unmarshal([]byte(test.schema), &s))
		for sending, want := range map[bool]string{true: test.sent, false: test.read} {
			c := comparison{sending: sending, seen: coverage{}}
			c.value("params", reflect.TypeFor[ours](), &s)
			got := ""
			for _, d := range c.found {
				got += d.member
			}
			if got != want {
				t.Errorf("%s, sending %t: found %v, want %q", name, sending, c.found, want)
			}
		}
	}
}
