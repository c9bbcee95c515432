package sessionstore

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// Version is the version of the format that this package reads and writes.
const Version = 1

// Record is a line of the manifest.
type Record struct {
	// Version is set by Put.
	Version   int    `json:"version"`
	SessionID string `json:"session_id"`
	// ConversationID and RolloutPath name the engine's thread and its main
	// transcript. They may be empty for a session that was never prompted.
	ConversationID string `json:"conversation_id"`
	RolloutPath    string `json:"rollout_path"`
	Cwd            string `json:"cwd"`

	ModelID         string `json:"model_id,omitempty"`
	ModeID          string `json:"mode_id,omitempty"`
	ReasoningEffort string `json:"reasoning_effort,omitempty"`
	// LastUpdated is in Unix seconds, and is set by Put.
	LastUpdated int64 `json:"last_updated"`

	Title                 string   `json:"title,omitempty"`
	Fast                  bool     `json:"fast,omitempty"`
	CollaborationMode     string   `json:"collaboration_mode,omitempty"`
	WebSearch             string   `json:"web_search,omitempty"`
	SystemPrompt          string   `json:"system_prompt,omitempty"`
	AdditionalDirectories []string `json:"additional_directories,omitempty"`
	// Via names the program through which the workspace was last reached, if that was not the client.
	Via string `json:"via,omitempty"`

	// ApprovalPolicy and SandboxPolicy (its type, such as "workspace-write")
	// are read from the fork's lines. Put writes the mode they imply instead.
	ApprovalPolicy string `json:"-"`
	SandboxPolicy  string `json:"-"`
}

// Mode returns ModeID, else the mode that the policies imply, else "".
// Policies that fall between two modes imply the stricter one.
func (r Record) Mode() string {
	if r.ModeID != "" {
		return r.ModeID
	}
	switch r.SandboxPolicy {
	case "read-only":
		return "read-only"
	case "workspace-write", "danger-full-access":
		if r.ApprovalPolicy == "untrusted" {
			return "read-only"
		}
		if r.ApprovalPolicy == "never" && r.SandboxPolicy == "danger-full-access" {
			return "full-access"
		}
		return "auto"
	}
	return ""
}

// encode returns the record's line, newline included, stamped with now.
func (r Record) encode(now time.Time) ([]byte, error) {
	// JSON would turn invalid bytes into U+FFFD, and so into another session's id.
	if r.SessionID == "" || !utf8.ValidString(r.SessionID) {
		return nil, fmt.Errorf("session id %q is empty or not UTF-8", r.SessionID)
	}
	r.Version, r.LastUpdated, r.ModeID = Version, now.Unix(), r.Mode()
	line, err := json.Marshal(struct {
		Record
		Stamp int64 `json:"last_updated_us"`
	}{r, now.UnixMicro()})
	return append(line, '\n'), err
}

// trim removes what editors and crashes leave around a line.
func trim(line string) string {
	return strings.TrimRight(strings.TrimLeft(strings.TrimPrefix(line, "\ufeff"), " \t\x00"), " \t\r\n\x00")
}

// idOf returns the id that a line claims, even a torn line. It stops reading
// there, which is what makes passing over other sessions' lines cheap.
func idOf(line string) string {
	return gjson.Get(line, "session_id").Str
}

// A head is what a scan needs of a line. Finding it costs a fraction of
// decoding the line. Its strings share the memory of the scan's block.
type head struct {
	line, id, cwd string
	version       int64
	seconds       int64 // last_updated
	stamp         int64 // last_updated_us; 0 in the fork's lines
}

// parseHead reports whether the line is a record, of whatever version.
func parseHead(line string) (head, bool) {
	if !strings.HasPrefix(line, "{") || !validJSON(line) {
		return head{}, false
	}
	h := head{line: line, id: idOf(line), version: Version}
	hasCwd := false
	gjson.Parse(line).ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "cwd":
			h.cwd, hasCwd = value.Str, value.Type == gjson.String
		case "version":
			if value.Type != gjson.Null {
				h.version = value.Int()
			}
		case "last_updated":
			h.seconds = value.Int()
		case "last_updated_us":
			h.stamp = value.Int()
		}
		return true
	})
	return h, h.id != "" && (h.version > Version || h.version == Version && hasCwd)
}

func validJSON(line string) bool {
	// gjson is the faster, but recurses without limit: it gets no line long
	// enough to exhaust the stack.
	if len(line) > 64<<10 {
		return json.Valid([]byte(line))
	}
	return gjson.Valid(line)
}

// record decodes the whole line.
func (h head) record() (Record, error) {
	if h.version > Version {
		return Record{}, fmt.Errorf("session %q: %w (format %d; this program reads %d)", h.id, ErrNewer, h.version, Version)
	}
	var r Record
	// A field of the wrong type stays unset, and the others are still decoded.
	var wrongType *json.UnmarshalTypeError
	if err := json.Unmarshal([]byte(h.line), &r); err != nil && !errors.As(err, &wrongType) {
		return Record{}, fmt.Errorf("session %q: %w", h.id, err)
	}
	r.Version, r.LastUpdated = Version, h.seconds
	r.SessionID, r.Cwd = strings.Clone(h.id), strings.Clone(h.cwd)
	r.ApprovalPolicy = policyName(gjson.Get(h.line, "approval_policy"))
	r.SandboxPolicy = policyName(gjson.Get(h.line, "sandbox_policy"))
	return r, nil
}

// policyName reads a policy that is either a name or an object with a type.
func policyName(policy gjson.Result) string {
	if policy.IsObject() {
		policy = policy.Get("type")
	}
	return strings.Clone(policy.Str)
}
