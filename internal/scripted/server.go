// Package scripted stands in for the model: a Responses API server on loopback
// that plays scripts, so that the real Codex runs with no account or network.
//
//	model, err := scripted.Start()
//	err = model.WriteConfig(codexHome, scripted.Config{})
//	script := model.Script("run the tests", scripted.Exec("make test"), scripted.Text("They pass."))
//
// Each [Step] answers one request. A request follows the script whose key is
// in its newest prompt, so sessions and subagents can run side by side. Once a
// script has run out, the model says [Done].
//
// Tool calls are spelled for plain or code mode, whichever the request offers,
// and an [Output] reads the same in both.
package scripted

import (
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
)

// Done is the reply to a request for which no step is left.
const Done = "Done."

// A Server plays scripts. Its methods may be called concurrently.
type Server struct {
	// URL is the server's address, with no path.
	URL string

	http *http.Server

	mu       sync.Mutex
	rules    []rule
	scripts  []*Script
	requests []*Request
}

type rule struct {
	matches func(*Request) bool
	step    Step
}

// Start listens on a free port of the loopback interface.
func Start() (*Server, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("start the scripted model: %w", err)
	}
	s := &Server{URL: "http://" + listener.Addr().String()}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/responses", s.serve)
	mux.HandleFunc("POST /v1/alpha/search", search)
	s.http = &http.Server{Handler: mux, ReadHeaderTimeout: time.Minute}
	go func() { _ = s.http.Serve(listener) }() // it returns only on Close
	return s, nil
}

// Close stops the server and ends the responses in flight.
func (s *Server) Close() error { return s.http.Close() }

// Script adds a script for the prompt, or subagent's task, that contains key.
// Of several that match, the longest key wins, then the newest script.
// The empty key takes the requests for which no other script has a step.
func (s *Server) Script(key string, steps ...Step) *Script {
	s.mu.Lock()
	defer s.mu.Unlock()
	script := &Script{server: s, key: key, steps: steps}
	s.scripts = append(s.scripts, script)
	return script
}

// Always answers every request that matches with step, ahead of all scripts.
func (s *Server) Always(matches func(*Request) bool, step Step) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.rules = append(s.rules, rule{matches, step})
}

// Requests returns every request so far, oldest first.
func (s *Server) Requests() []*Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	req, err := parseRequest(r)
	if err != nil {
		http.Error(w, "unreadable request: "+err.Error(), http.StatusBadRequest)
		return
	}
	resp := &response{ctx: r.Context(), w: w, req: req}
	s.route(req)(resp)
	resp.finish()
}

func (s *Server) route(req *Request) Step {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = append(s.requests, req)
	for _, r := range s.rules {
		if r.matches(req) {
			return r.step
		}
	}
	script := s.keyed(req)
	if script == nil || len(script.steps) == 0 {
		if fallback := s.best(func(key string) bool { return key == "" }); fallback != nil {
			script = fallback
		}
	}
	if script == nil {
		return Text(Done)
	}
	script.requests = append(script.requests, req)
	if len(script.steps) == 0 {
		return Text(Done)
	}
	step := script.steps[0]
	script.steps = script.steps[1:]
	return step
}

// keyed looks past the newest prompt, because steering, skills and subagents' answers arrive as prompts too.
func (s *Server) keyed(req *Request) *Script {
	for _, prompt := range slices.Backward(req.Prompts()) {
		if script := s.best(func(key string) bool { return key != "" && strings.Contains(prompt, key) }); script != nil {
			return script
		}
	}
	return nil
}

func (s *Server) best(matches func(key string) bool) (best *Script) {
	for _, script := range s.scripts {
		if (best == nil || len(script.key) >= len(best.key)) && matches(script.key) {
			best = script
		}
	}
	return best
}

// A Script is a list of steps, and a record of the requests that followed it.
type Script struct {
	server   *Server
	key      string
	steps    []Step
	requests []*Request
}

// Requests returns the script's requests so far. Request i was answered by step i.
func (s *Script) Requests() []*Request {
	s.server.mu.Lock()
	defer s.server.mu.Unlock()
	return slices.Clone(s.requests)
}

// Outputs returns what the model was told of each of the script's tool calls, in order.
func (s *Script) Outputs() []Output {
	var outputs []Output
	for i, req := range s.Requests() {
		if i > 0 { // the first can only hold those of an earlier turn
			outputs = append(outputs, req.Outputs()...)
		}
	}
	return outputs
}

// Remove takes the script off the server, and returns how many steps it had not played.
func (s *Script) Remove() (unplayed int) {
	s.server.mu.Lock()
	defer s.server.mu.Unlock()
	s.server.scripts = slices.DeleteFunc(s.server.scripts, func(other *Script) bool { return other == s })
	return len(s.steps)
}
