package codex

import (
	"cmp"
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// A schema is the part of JSON Schema that Codex's generator uses for the shape of a value.
type schema struct {
	Ref        string             `json:"$ref"`
	Type       typeNames          `json:"type"`
	Enum       []any              `json:"enum"`
	Properties map[string]*schema `json:"properties"`
	Required   []string           `json:"required"`
	Others     *schema            `json:"additionalProperties"`
	Items      *schema            `json:"items"`
	OneOf      []*schema          `json:"oneOf"`
	AnyOf      []*schema          `json:"anyOf"`
	AllOf      []*schema          `json:"allOf"`
}

// UnmarshalJSON reads true as the schema of anything, and false as that of nothing.
func (s *schema) UnmarshalJSON(data []byte) error {
	type plain schema
	switch string(data) {
	case "true":
		return nil
	case "false":
		s.Type = typeNames{"nothing"}
		return nil
	}
	return json.Unmarshal(data, (*plain)(s))
}

type typeNames []string

func (n *typeNames) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		data = []byte("[" + string(data) + "]")
	}
	return json.Unmarshal(data, (*[]string)(n))
}

// A form is one shape that a value may take, with references and unions resolved. An empty kind is any value.
type form struct {
	kind string
	*schema
}

// A protocol maps references to the definitions in Codex's schema.
type protocol map[string]*schema

const definitions = "#/definitions/"

// runCodex returns the output of CODEX_PATH's Codex, else the one under tools.
func runCodex(t *testing.T, args ...string) string {
	t.Helper()
	path, err := Find(cmp.Or(os.Getenv("CODEX_PATH"), "../../tools/node_modules/.bin/codex"))
	check(t, err)
	var stderr strings.Builder
	cmd := exec.Command(path, args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), "CODEX_HOME="+t.TempDir()), &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("codex %v: %v\n%s", args, err, &stderr)
	}
	return string(out)
}

func installedVersion(t *testing.T) string {
	t.Helper()
	return strings.TrimSpace(strings.TrimPrefix(runCodex(t, "--version"), "codex-cli"))
}

func generateProtocol(t *testing.T) protocol {
	t.Helper()
	dir := t.TempDir()
	runCodex(t, "app-server", "generate-json-schema", "--experimental", "--out", dir)
	data, err := os.ReadFile(filepath.Join(dir, "codex_app_server_protocol.schemas.json"))
	check(t, err)
	var outer struct{ Definitions map[string]*schema }
	var inner struct {
		Definitions struct{ V2 map[string]*schema }
	}
	check(t, json.Unmarshal(data, &outer))
	check(t, json.Unmarshal(data, &inner))
	p := protocol{}
	for name, s := range outer.Definitions {
		p[definitions+name] = s
	}
	for name, s := range inner.Definitions.V2 {
		p[definitions+"v2/"+name] = s
	}
	return p
}

// message returns a method's entry in one of the schema's lists, or nil.
func (p protocol) message(union, method string) *schema {
	for _, f := range p.forms(p[definitions+union]) {
		if slices.Contains(f.Properties["method"].Enum, any(method)) {
			return f.schema
		}
	}
	return nil
}

// result returns the schema of a request's answer, or nil. Only its name ties it to the request.
func (p protocol) result(method string, params *schema) *schema {
	if name, ok := resultNames[method]; ok {
		return p[definitions+name]
	}
	if len(params.AnyOf) > 0 { // they may be null
		params = params.AnyOf[0]
	}
	return p[strings.TrimSuffix(params.Ref, "Params")+"Response"]
}

// resultNames are the answers that are not named after their request's params.
var resultNames = map[string]string{
	"configRequirements/read": "v2/ConfigRequirementsReadResponse",
	"account/logout":          "v2/LogoutAccountResponse",
}

func (p protocol) forms(s *schema) (forms []form) {
	if s == nil {
		return nil
	}
	if s.Ref != "" {
		return p.forms(p[s.Ref])
	}
	for _, kind := range s.Type {
		forms = append(forms, form{kind, s})
	}
	if forms == nil {
		forms = []form{{"", s}}
	}
	for _, union := range slices.Concat([][]*schema{s.OneOf, s.AnyOf}, slices.Collect(slices.Chunk(s.AllOf, 1))) {
		if len(union) > 0 {
			forms = p.narrow(forms, union)
		}
	}
	return forms
}

// narrow combines each form with each variant of a union that it must also fit.
func (p protocol) narrow(forms []form, union []*schema) (both []form) {
	for _, variant := range union {
		for _, v := range p.forms(variant) {
			for _, f := range forms {
				if f.kind != "" && v.kind != "" && f.kind != v.kind {
					continue
				}
				properties := map[string]*schema{}
				maps.Copy(properties, f.Properties)
				maps.Copy(properties, v.Properties)
				both = append(both, form{cmp.Or(f.kind, v.kind), &schema{
					Properties: properties, Required: slices.Concat(f.Required, v.Required),
					Enum: slices.Concat(f.Enum, v.Enum), Items: cmp.Or(v.Items, f.Items), Others: cmp.Or(v.Others, f.Others),
				}})
			}
		}
	}
	return both
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
