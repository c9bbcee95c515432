package scripted

import (
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"
)

// A Request is what Codex sent to the model.
type Request struct {
	Time   time.Time   `json:"-"`
	Header http.Header `json:"-"`
	// Body is the whole request, for what the other fields leave out.
	Body []byte `json:"-"`

	Model        string `json:"model"`
	ServiceTier  string `json:"service_tier"`
	Instructions string `json:"instructions"`
	Reasoning    struct {
		Effort string `json:"effort"`
	} `json:"reasoning"`
	Input []Item `json:"input"`
	// Declared are the request's own tools. Newer models get theirs in Input; Tools has both.
	Declared []Tool `json:"tools"`
}

// An Item is one entry of the conversation.
type Item struct {
	Type      string `json:"type"`
	ID        string `json:"id,omitempty"`
	Role      string `json:"role,omitempty"`
	Content   Parts  `json:"content,omitzero"`
	Summary   Parts  `json:"summary,omitzero"`
	CallID    string `json:"call_id,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name,omitempty"`
	Input     string `json:"input,omitempty"`
	// Arguments is a string that holds JSON, except in a tool search.
	Arguments json.RawMessage `json:"arguments,omitempty"`
	Output    Parts           `json:"output,omitempty"`
	Tools     []Tool          `json:"tools,omitempty"`
}

// A Part is a piece of text, or an image.
type Part struct {
	Type     string `json:"type"`
	Text     string `json:"text"`
	ImageURL string `json:"image_url,omitempty"`
	// Encrypted holds a subagent's task, which a real model would have encrypted.
	Encrypted string `json:"encrypted_content,omitempty"`
}

// Parts are an item's content. On the wire, a lone text may be a bare string.
type Parts []Part

// UnmarshalJSON accepts both forms.
func (p *Parts) UnmarshalJSON(data []byte) error {
	if data[0] != '"' {
		return json.Unmarshal(data, (*[]Part)(p))
	}
	*p = Parts{{Type: "input_text"}}
	return json.Unmarshal(data, &(*p)[0].Text)
}

// Text joins the parts' text.
func (p Parts) Text() string {
	var text strings.Builder
	for _, part := range p {
		text.WriteString(part.Text + part.Encrypted)
	}
	return text.String()
}

func (p Parts) images() (urls []string) {
	for _, part := range p {
		if part.ImageURL != "" {
			urls = append(urls, part.ImageURL)
		}
	}
	return urls
}

// A Tool is offered to the model, or is a namespace of tools.
type Tool struct {
	Type        string `json:"type"`
	Name        string `json:"name"`
	Description string `json:"description"`
	Tools       []Tool `json:"tools"`
}

func parseRequest(r *http.Request) (*Request, error) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return nil, err
	}
	req := &Request{Time: time.Now(), Header: r.Header, Body: body}
	return req, json.Unmarshal(body, req)
}

// Text returns all that the model can read, apart from its tools and its own calls.
func (r *Request) Text() string {
	texts := []string{r.Instructions}
	for _, item := range r.Input {
		texts = append(texts, item.Content.Text()+item.Output.Text())
	}
	return strings.Join(texts, "\n")
}

// Prompts returns the messages from the user and from other agents, oldest first.
// Codex's own notes on the environment are among them.
func (r *Request) Prompts() (prompts []string) {
	for _, item := range r.Input {
		if item.Role == "user" || item.Type == "agent_message" {
			prompts = append(prompts, item.Content.Text())
		}
	}
	return prompts
}

// Images returns the URL of every image in the conversation.
func (r *Request) Images() (urls []string) {
	for _, item := range r.Input {
		urls = slices.Concat(urls, item.Content.images(), item.Output.images())
	}
	return urls
}

// ThreadID returns the id of the Codex thread that is asking.
func (r *Request) ThreadID() string { return r.Header.Get("thread-id") }

// CodeMode reports whether the model is to call tools from JavaScript.
func (r *Request) CodeMode() bool {
	_, ok := r.direct()["exec"]
	return ok
}

// Tools returns the sorted names of the tools on offer, those behind code mode's exec included.
// One in a namespace is "namespace.name", and one that has no name goes by its type.
func (r *Request) Tools() (names []string) {
	direct := r.direct()
	for name := range direct {
		names = append(names, name)
	}
	for line := range strings.Lines(direct["exec"].Description) {
		if name, ok := strings.CutPrefix(line, "### `"); ok {
			name, _, _ = strings.Cut(name, "`")
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// direct returns the tools that are called without JavaScript.
func (r *Request) direct() map[string]Tool {
	tools := map[string]Tool{}
	var add func(prefix string, list []Tool)
	add = func(prefix string, list []Tool) {
		for _, tool := range list {
			switch {
			case tool.Type == "namespace":
				add(strings.TrimPrefix(tool.Name+".", "functions."), tool.Tools)
			case tool.Name == "":
				tools[tool.Type] = tool
			default:
				tools[prefix+tool.Name] = tool
			}
		}
	}
	add("", r.Declared)
	for _, item := range r.Input {
		add("", item.Tools)
	}
	return tools
}
