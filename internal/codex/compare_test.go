package codex

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// A comparison holds a Go type against a schema, and collects how they differ.
//
// One struct of ours often stands for all the variants of a union, so a member
// must exist in some variant. What we send must fit one variant whole. What
// we read must decode from every variant, or a message would be dropped.
type comparison struct {
	protocol
	sending bool
	found   []difference
	seen    coverage
}

// A coverage has the members that were compared.
type coverage map[string]covered

type covered struct {
	sent    bool
	anyText bool
	texts   []any // otherwise, all that it can hold
}

func (c *comparison) cover(member string, forms []form) {
	m := c.seen[member]
	m.sent = m.sent || c.sending
	for _, f := range forms {
		m.anyText = m.anyText || f.Enum == nil && (f.kind == "string" || f.kind == "")
		m.texts = append(m.texts, f.Enum...)
		for name := range f.Properties { // as a Tag spells its variants
			m.texts = append(m.texts, name)
		}
	}
	c.seen[member] = m
}

// A difference is at a JSON member, named as in "Config.model" after the struct that declares it.
type difference struct {
	member, what string
	open         bool // the schema neither confirms nor contradicts us
}

func (c *comparison) note(member, format string, args ...any) {
	c.found = append(c.found, difference{member: member, what: fmt.Sprintf(format, args...)})
}

func (c *comparison) value(at string, typ reflect.Type, schemas ...*schema) {
	var forms []form
	for _, s := range schemas {
		forms = append(forms, c.forms(s)...)
	}
	c.cover(at, forms)
	for typ.Kind() == reflect.Pointer {
		typ = typ.Elem()
	}
	if typ == reflect.TypeFor[json.RawMessage]() {
		return
	}
	var fitting []form
	var others []string
	for _, f := range forms {
		switch {
		case c.fits(typ, f.kind):
			fitting = append(fitting, f)
		case f.kind == "":
			c.found = append(c.found, difference{at, "may be any value", true})
			return
		case f.kind != "null":
			others = append(others, f.kind)
		}
	}
	if len(fitting) == 0 || !c.sending && len(others) > 0 {
		c.note(at, "is %s for us, and %v for Codex", typ, others)
		return
	}
	var elements []*schema
	switch {
	case typ == reflect.TypeFor[Tag]():
	case typ.Kind() == reflect.Struct:
		c.object(at, typ, fitting)
	case typ.Kind() == reflect.Slice:
		for _, f := range fitting {
			elements = append(elements, f.Items)
		}
		c.value(at, typ.Elem(), elements...)
	case typ.Kind() == reflect.Map:
		for _, f := range fitting {
			elements = append(elements, f.Others)
		}
		c.value(at, typ.Elem(), elements...)
	}
}

func (c *comparison) fits(typ reflect.Type, kind string) bool {
	switch zero := reflect.Zero(typ); {
	case typ == reflect.TypeFor[Tag]():
		return kind == "string" || kind == "object"
	case zero.CanInt(), zero.CanUint():
		return kind == "integer" || kind == "number" && c.sending
	case zero.CanFloat():
		return kind == "number" || kind == "integer" && !c.sending
	}
	return kind != "" && kind == map[reflect.Kind]string{
		reflect.String: "string", reflect.Bool: "boolean", reflect.Slice: "array", reflect.Map: "object", reflect.Struct: "object",
	}[typ.Kind()]
}

func (c *comparison) object(at string, typ reflect.Type, variants []form) {
	if typ.Name() != "" {
		at, _, _ = strings.Cut(typ.Name(), "[")
	}
	members := jsonMembers(typ)
	for _, m := range members {
		var schemas []*schema
		for _, v := range variants {
			if s, ok := v.Properties[m.name]; ok {
				schemas = append(schemas, s)
			}
		}
		if len(schemas) == 0 {
			c.cover(at+"."+m.name, nil)
			open := slices.ContainsFunc(variants, func(v form) bool { return v.Others != nil && len(v.Others.Type) == 0 })
			c.found = append(c.found, difference{at + "." + m.name, "is not in the schema", open})
			continue
		}
		c.value(at+"."+m.name, m.typ, schemas...)
		if c.sending && m.typ.Kind() == reflect.Pointer && !m.optional && !c.nullable(schemas...) {
			c.note(at+"."+m.name, "may not be null")
		}
	}
	if c.sending {
		c.required(at, members, variants)
	}
}

// required notes what Codex needs and we do not send. In a union, each of our members must be in a variant that we can fill.
func (c *comparison) required(at string, members []member, variants []form) {
	var lacking []string
	var fillable []form
	for _, v := range variants {
		before := len(lacking)
		for _, name := range v.Required {
			i := slices.IndexFunc(members, func(m member) bool { return m.name == name })
			if i < 0 || members[i].optional && len(variants) == 1 {
				lacking = append(lacking, name)
			}
		}
		if len(lacking) == before {
			fillable = append(fillable, v)
		}
	}
	unusable := slices.ContainsFunc(members, func(m member) bool {
		has := func(v form) bool { return v.Properties[m.name] != nil }
		return slices.ContainsFunc(variants, has) && !slices.ContainsFunc(fillable, has)
	})
	if len(fillable) == 0 || unusable {
		c.note(at, "lacks required members among %v", lacking)
	}
}

func (p protocol) nullable(schemas ...*schema) bool {
	return slices.ContainsFunc(schemas, func(s *schema) bool {
		return slices.ContainsFunc(p.forms(s), func(f form) bool { return f.kind == "null" })
	})
}

type member struct {
	name     string
	typ      reflect.Type
	optional bool
}

func jsonMembers(typ reflect.Type) (members []member) {
	for _, field := range reflect.VisibleFields(typ) {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "" && !field.Anonymous {
			name = field.Name
		}
		if field.IsExported() && name != "" && name != "-" {
			members = append(members, member{name, field.Type, strings.Contains(options, "omit")})
		}
	}
	return members
}
