package codex

import "encoding/json"

// What Codex sends during a turn. Its schema documents the members.

type TurnEvent struct {
	ThreadRef
	TurnResult
}

type ErrorEvent struct {
	ThreadRef
	Error     TurnError `json:"error"`
	WillRetry bool      `json:"willRetry"`
}

type WarningEvent struct {
	ThreadRef
	Message string `json:"message"`
}

type RerouteEvent struct {
	ThreadRef
	FromModel string `json:"fromModel"`
	ToModel   string `json:"toModel"`
}

type PlanEvent struct {
	ThreadRef
	Plan []struct {
		Step   string `json:"step"`
		Status string `json:"status"`
	} `json:"plan"`
}

type Delta struct {
	ThreadRef
	ItemID string `json:"itemId"`
	Delta  string `json:"delta"`
}

type SummaryPart struct {
	ThreadRef
	ItemID string `json:"itemId"`
	Index  int    `json:"summaryIndex"`
}

type UsageEvent struct {
	ThreadRef
	Usage Usage `json:"tokenUsage"`
}

type Usage struct {
	Total         Tokens `json:"total"`
	Last          Tokens `json:"last"`
	ContextWindow *int64 `json:"modelContextWindow"`
}

type Tokens struct {
	Input       int64 `json:"inputTokens"`
	CachedInput int64 `json:"cachedInputTokens"`
	Output      int64 `json:"outputTokens"`
	Reasoning   int64 `json:"reasoningOutputTokens"`
	Total       int64 `json:"totalTokens"`
}

type ItemEvent struct {
	ThreadRef
	Item Item `json:"item"`
}

// An Item is one thing that happened in a turn. Type says which members it has.
type Item struct {
	Type   string `json:"type"`
	ID     string `json:"id"`
	Status string `json:"status"`

	Text    string   `json:"text"`
	Summary []string `json:"summary"`
	// Content is a list of InputItems in a user's message, and of strings in reasoning.
	Content   json.RawMessage `json:"content"`
	Questions []AsyncQuestion `json:"questions"`

	Command  string          `json:"command"`
	Cwd      string          `json:"cwd"`
	Actions  []CommandAction `json:"commandActions"`
	Output   string          `json:"aggregatedOutput"`
	ExitCode *int            `json:"exitCode"`

	Changes []FileChange `json:"changes"`

	Server    string          `json:"server"`
	Tool      string          `json:"tool"`
	Arguments json.RawMessage `json:"arguments"`
	// Result is an object for an MCP call, and a string for a generated image.
	Result       json.RawMessage `json:"result"`
	ContentItems []ToolContent   `json:"contentItems"`
	Error        *struct {
		Message string `json:"message"`
	} `json:"error"`

	Query  string `json:"query"`
	Action struct {
		URL     string `json:"url"`
		Pattern string `json:"pattern"`
	} `json:"action"`
	Path      string `json:"path"`
	SavedPath string `json:"savedPath"`
	Review    string `json:"review"`

	Prompt        string   `json:"prompt"`
	Receivers     []string `json:"receiverThreadIds"`
	Kind          string   `json:"kind"`
	AgentPath     string   `json:"agentPath"`
	AgentThreadID string   `json:"agentThreadId"`
}

// An AsyncQuestion comes in a message, whose text spells it out. The model does not wait for the answer.
type AsyncQuestion struct {
	Title   string   `json:"title"`
	Options []string `json:"options"`
}

type CommandAction struct {
	Type    string `json:"type"`
	Command string `json:"command"`
	Path    string `json:"path"`
	Query   string `json:"query"`
}

// A FileChange is one file of a patch. Diff is the whole text of an added or deleted file, and hunks for an update.
type FileChange struct {
	Path string `json:"path"`
	Kind struct {
		Type     string `json:"type"`
		MovePath string `json:"move_path"`
	} `json:"kind"`
	Diff string `json:"diff"`
}

type PatchApproval struct {
	ThreadRef
	ItemID string `json:"itemId"`
	Reason string `json:"reason"`
}

type CommandApproval struct {
	PatchApproval
	Command string `json:"command"`
	Cwd     string `json:"cwd"`
	// ApprovalID is set when one command leads to several questions.
	ApprovalID string `json:"approvalId"`
	Network    *struct {
		Host string `json:"host"`
	} `json:"networkApprovalContext"`
}

type Decision struct {
	Decision string `json:"decision"`
}

type ToolCall struct {
	ThreadRef
	Tool      string          `json:"tool"`
	Arguments json.RawMessage `json:"arguments"`
}

type ToolResult struct {
	Success bool          `json:"success"`
	Content []ToolContent `json:"contentItems"`
}

type ToolContent struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

type UserQuestions struct {
	ThreadRef
	ItemID    string         `json:"itemId"`
	Questions []UserQuestion `json:"questions"`
}

type UserQuestion struct {
	ID       string       `json:"id"`
	Header   string       `json:"header"`
	Question string       `json:"question"`
	IsOther  bool         `json:"isOther"`
	Options  []UserOption `json:"options"`
}

type UserOption struct {
	Label       string `json:"label"`
	Description string `json:"description"`
}

type UserAnswers struct {
	Answers map[string]UserAnswer `json:"answers"`
}

type UserAnswer struct {
	Answers []string `json:"answers"`
}

type Elicitation struct {
	ThreadRef
	Server        string          `json:"serverName"`
	Mode          string          `json:"mode"`
	Message       string          `json:"message"`
	Schema        json.RawMessage `json:"requestedSchema"`
	URL           string          `json:"url"`
	ElicitationID string          `json:"elicitationId"`
	// Meta marks Codex's own question before a tool call.
	Meta struct {
		ApprovalKind string          `json:"codex_approval_kind"`
		Params       json.RawMessage `json:"tool_params"`
	} `json:"_meta"`
}

type ElicitationResult struct {
	Action  string          `json:"action"`
	Content json.RawMessage `json:"content,omitempty"`
}
