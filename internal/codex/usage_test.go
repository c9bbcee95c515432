package codex

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"
)

// A usage reads the product's source for what the list of messages cannot show.
type usage struct {
	*testing.T
	protocol
	seen    coverage
	members map[*types.Var][]string // the names that a field has in a comparison
	pkg     *packages.Package
	checked int
}

// TestSourceKeepsToTheSchema finds types and calls that no message covers, and values
// such as "commandExecution" that we send in a member or compare it with, and that it cannot have.
func TestSourceKeepsToTheSchema(t *testing.T) {
	t.Parallel()
	u := usage{T: t, protocol: generateProtocol(t), seen: coverage{}, members: map[*types.Var][]string{}}
	for _, m := range messages {
		u.compare(m, u.seen)
	}
	mode := packages.NeedName | packages.NeedSyntax | packages.NeedTypes | packages.NeedTypesInfo
	pkgs, err := packages.Load(&packages.Config{Mode: mode, Dir: "../.."}, "./...")
	check(t, err)
	if packages.PrintErrors(pkgs) > 0 {
		t.Fatal("the source does not compile")
	}
	ours := slices.IndexFunc(pkgs, func(p *packages.Package) bool { return p.PkgPath == reflect.TypeFor[None]().PkgPath() })
	u.declarations(pkgs[ours].Types.Scope())
	for _, u.pkg = range pkgs {
		for _, file := range u.pkg.Syntax {
			for node := range ast.Preorder(file) {
				u.inspect(node)
			}
		}
	}
	if u.checked < 25 {
		t.Errorf("only %d values were checked, so the test no longer understands the source", u.checked)
	}
}

func (u *usage) declarations(scope *types.Scope) {
	for _, name := range scope.Names() {
		if declared, ok := scope.Lookup(name).(*types.TypeName); ok && declared.Exported() {
			u.name(name, declared.Type().Underlying())
		}
	}
	for field, names := range u.members {
		if slices.ContainsFunc(names, func(name string) bool { return exceptions[name] != "" }) {
			u.excuse(field.Type())
		}
	}
	for _, names := range u.members {
		if !slices.ContainsFunc(names, func(name string) bool { _, ok := u.seen[name]; return ok }) {
			u.Errorf("%s is in no message: see methods.go", names[0])
		}
	}
}

// excuse lets the members of a type hold anything, because it is used where the schema is open.
func (u *usage) excuse(typ types.Type) {
	switch typ := typ.Underlying().(type) {
	case interface{ Elem() types.Type }:
		u.excuse(typ.Elem())
	case *types.Struct:
		for field := range typ.Fields() {
			for _, name := range u.members[field] {
				u.seen[name] = covered{anyText: true}
			}
			u.excuse(field.Type())
		}
	}
}

// name records the members of a type, and of the nameless structs in it.
func (u *usage) name(at string, typ types.Type) {
	switch typ := typ.(type) {
	case interface{ Elem() types.Type }:
		u.name(at, typ.Elem())
	case *types.Struct:
		for i := range typ.NumFields() {
			field := typ.Field(i)
			if member, _, _ := strings.Cut(reflect.StructTag(typ.Tag(i)).Get("json"), ","); member != "" && member != "-" {
				u.members[field] = append(u.members[field], at+"."+member)
				u.name(at+"."+member, field.Type())
			} else if field.Embedded() {
				u.name(at, field.Type().Underlying())
			}
		}
	}
}

func (u *usage) inspect(node ast.Node) {
	switch node := node.(type) {
	case *ast.CallExpr:
		u.call(node)
	case *ast.BinaryExpr:
		if node.Op == token.EQL || node.Op == token.NEQ {
			u.value(u.field(node.X), node.Y)
		}
	case *ast.AssignStmt:
		for i, value := range node.Rhs {
			u.set(u.field(node.Lhs[i]), value)
		}
	case *ast.SwitchStmt:
		for _, clause := range node.Body.List {
			for _, value := range clause.(*ast.CaseClause).List {
				u.value(u.field(node.Tag), value)
			}
		}
	case *ast.CompositeLit:
		fields, isStruct := u.pkg.TypesInfo.TypeOf(node).Underlying().(*types.Struct)
		for i, element := range node.Elts {
			if pair, ok := element.(*ast.KeyValueExpr); ok {
				u.set(u.field(pair.Key), pair.Value)
			} else if isStruct {
				u.set(fields.Field(i), element)
			}
		}
	}
}

// field returns the variable that an expression names, or nil. A Tag's Name stands for the Tag.
func (u *usage) field(expr ast.Expr) *types.Var {
	if selector, ok := expr.(*ast.SelectorExpr); ok {
		if expr = selector.Sel; u.is(selector.X, reflect.TypeFor[Tag]()) {
			return u.field(selector.X)
		}
	}
	name, _ := expr.(*ast.Ident)
	field, _ := u.pkg.TypesInfo.Uses[name].(*types.Var)
	return field
}

func (u *usage) is(expr ast.Expr, want reflect.Type) bool {
	typ := u.pkg.TypesInfo.TypeOf(expr)
	return typ != nil && strings.TrimPrefix(typ.String(), "*") == want.PkgPath()+"."+want.Name()
}

// text returns a constant string's value, or "".
func (u *usage) text(expr ast.Expr) string {
	if value := u.pkg.TypesInfo.Types[expr].Value; value != nil && value.Kind() == constant.String {
		return constant.StringVal(value)
	}
	return ""
}

// set checks a value that a member is given. In one that we only read, it is our own affair.
func (u *usage) set(field *types.Var, expr ast.Expr) {
	if slices.ContainsFunc(u.members[field], func(name string) bool { return u.seen[name].sent }) {
		u.value(field, expr)
	}
}

func (u *usage) value(field *types.Var, expr ast.Expr) {
	var allowed []any
	for _, name := range u.members[field] {
		if allowed = append(allowed, u.seen[name].texts...); u.seen[name].anyText {
			return
		}
	}
	if text := u.text(expr); text != "" && allowed != nil {
		if u.checked++; !slices.Contains(allowed, any(text)) {
			u.Errorf("%s: %s is never %q", u.pkg.Fset.Position(expr.Pos()), u.members[field][0], text)
		}
	}
}

// call finds a message that is sent by its name alone.
func (u *usage) call(call *ast.CallExpr) {
	method, ok := call.Fun.(*ast.SelectorExpr)
	if !ok || !u.is(method.X, reflect.TypeFor[Server]()) {
		return
	}
	switch at := u.pkg.Fset.Position(call.Pos()); method.Sel.Name {
	case "Call":
		if name := u.text(call.Args[1]); name != "" {
			u.Errorf("%s: declare %s as methods.go does", at, name)
		}
	case "Notify":
		if name := u.text(call.Args[0]); u.message("ClientNotification", name) == nil {
			u.Errorf("%s: Codex has no notification %q", at, name)
		}
	}
}
