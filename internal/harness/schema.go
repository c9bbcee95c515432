package harness

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/coder/acp-go-sdk"
	"github.com/santhosh-tekuri/jsonschema/v6"
)

// A shape names the params or the result of one method.
type shape struct {
	method string
	result bool
}

// errorShape is the error of any answer.
var errorShape = shape{result: true}

// shapes holds the schemas of all that an agent may send.
var shapes = sync.OnceValues(func() (map[shape]*jsonschema.Schema, error) { return loadShapes("schema.json") })

// unstableShapes are consulted for session/fork alone.
var unstableShapes = sync.OnceValues(func() (map[shape]*jsonschema.Schema, error) { return loadShapes("schema.unstable.json") })

func loadShapes(name string) (map[shape]*jsonschema.Schema, error) {
	root, err := repoRoot()
	if err != nil {
		return nil, err
	}
	path := filepath.Join(root, "tools/node_modules/@agentclientprotocol/sdk/schema/v1", name)
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("%w: run `make test` once", err)
	}
	var doc struct {
		Defs map[string]struct {
			Method string `json:"x-method"`
			Side   string `json:"x-side"`
		} `json:"$defs"`
	}
	if err := json.Unmarshal(data, &doc); err != nil {
		return nil, err
	}
	compiler, all := jsonschema.NewCompiler(), map[shape]*jsonschema.Schema{}
	for name, def := range doc.Defs {
		s := shape{def.Method, strings.HasSuffix(name, "Response")}
		if name == "Error" {
			s = errorShape
		} else if def.Method == "" || s.result != (def.Side == "agent") {
			continue
		}
		if all[s], err = compiler.Compile(path + "#/$defs/" + name); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// validate holds a line from the agent against ACP's schema.
func validate(l line) error {
	var msg struct {
		Message
		Error json.RawMessage `json:"error"`
	}
	if err := json.Unmarshal(l.text, &msg); err != nil {
		return err
	}
	s, body, load := shape{l.method, true}, msg.Result, shapes
	switch {
	case msg.Version != "2.0":
		return errors.New(`it lacks "jsonrpc": "2.0"`)
	case msg.Method != "":
		s.result, body = false, msg.Params
	case msg.ID == nil || (msg.Result == nil) == (msg.Error == nil):
		return errors.New("an answer needs an id, and either a result or an error")
	case msg.Error != nil:
		s, body = errorShape, msg.Error
	case l.method == "":
		return errors.New("it answers no request")
	case l.method == acp.AgentMethodSessionFork:
		load = unstableShapes
	}
	if strings.HasPrefix(s.method, "_") || s == (shape{"session/set_model", true}) {
		return nil
	}
	all, err := load()
	if err != nil {
		return err
	}
	if all[s] == nil {
		return fmt.Errorf("an agent does not send %s", s.method)
	}
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(body))
	if err != nil {
		return err
	}
	return all[s].Validate(value)
}
