package codex

import "encoding/json"

// The messages that start and steer threads and turns. Codex's schema documents their members.

type ThreadRef struct {
	ThreadID string `json:"threadId"`
}

// Thread returns the thread that a message is about.
func (r ThreadRef) Thread() string { return r.ThreadID }

// ThreadOptions are what starting, resuming and forking have in common.
type ThreadOptions struct {
	Cwd                   string       `json:"cwd"`
	Model                 string       `json:"model,omitempty"`
	ApprovalPolicy        string       `json:"approvalPolicy"`
	ApprovalsReviewer     string       `json:"approvalsReviewer,omitempty"`
	Sandbox               string       `json:"sandbox"`
	DeveloperInstructions string       `json:"developerInstructions,omitempty"`
	Config                ThreadConfig `json:"config"`
}

// ThreadConfig overrides the user's settings for one thread.
type ThreadConfig struct {
	UnloadDelay int                  `json:"thread_unload_delay_secs"`
	UpdatePlan  bool                 `json:"tools.update_plan.enabled"`
	WebSearch   string               `json:"web_search,omitempty"`
	MCPServers  map[string]MCPServer `json:"mcp_servers,omitempty"`
	// MCPGraceMs is how long a turn waits for servers that are starting.
	MCPGraceMs int64 `json:"mcp_optional_startup_grace_ms,omitempty"`
}

// An MCPServer defines a server, or adds to the one of that name in the user's settings.
type MCPServer struct {
	Command       string            `json:"command,omitempty"`
	Args          []string          `json:"args,omitempty"`
	Env           map[string]string `json:"env,omitempty"`
	Cwd           string            `json:"cwd,omitempty"`
	EnvironmentID string            `json:"environment_id,omitempty"`
	URL           string            `json:"url,omitempty"`
	Headers       map[string]string `json:"http_headers,omitempty"`
}

type StartParams struct {
	ThreadOptions
	HistoryMode  string        `json:"historyMode"`
	Environments []Environment `json:"environments"`
	DynamicTools []Tool        `json:"dynamicTools"`
}

type Environment struct {
	EnvironmentID string   `json:"environmentId"`
	Cwd           string   `json:"cwd"`
	Roots         []string `json:"runtimeWorkspaceRoots"`
}

type Tool struct {
	Type        string          `json:"type"`
	Name        string          `json:"name"`
	Description string          `json:"description"`
	InputSchema json.RawMessage `json:"inputSchema"`
}

type ResumeParams struct {
	ThreadRef
	ThreadOptions
	ExcludeTurns bool `json:"excludeTurns"`
}

type ThreadResult struct {
	Thread struct {
		ID   string `json:"id"`
		Path string `json:"path"`
		// ParentID is set for a subagent or a review.
		ParentID string `json:"parentThreadId"`
		// Environments is nil unless the thread is loaded.
		Environments []environmentRef `json:"environments"`
	} `json:"thread"`
}

type Unsubscribed struct {
	Status string `json:"status"`
}

type SettingsParams struct {
	ThreadRef
	Environments      []Environment      `json:"environments,omitempty"`
	SandboxPolicy     *SandboxPolicy     `json:"sandboxPolicy,omitempty"`
	CollaborationMode *CollaborationMode `json:"collaborationMode,omitempty"`
	// ServiceTier is null for the standard one.
	ServiceTier *string `json:"serviceTier"`
}

type SandboxPolicy struct {
	Type            string   `json:"type"`
	WritableRoots   []string `json:"writableRoots,omitempty"`
	NetworkAccess   bool     `json:"networkAccess,omitempty"`
	ExcludeTmpdir   bool     `json:"excludeTmpdirEnvVar,omitempty"`
	ExcludeSlashTmp bool     `json:"excludeSlashTmp,omitempty"`
}

// A CollaborationMode also carries the model and the effort.
type CollaborationMode struct {
	Mode     string        `json:"mode"`
	Settings ModelSettings `json:"settings"`
}

type ModelSettings struct {
	Model  string `json:"model"`
	Effort string `json:"reasoning_effort,omitempty"`
}

type TurnsParams struct {
	ThreadRef
	Cursor        string `json:"cursor,omitempty"`
	Limit         int    `json:"limit"`
	ItemsView     string `json:"itemsView"`
	SortDirection string `json:"sortDirection"`
}

type InjectParams struct {
	ThreadRef
	Items []ModelMessage `json:"items"`
}

// A ModelMessage is a message as the model's API spells it.
type ModelMessage struct {
	Type    string      `json:"type"`
	Role    string      `json:"role"`
	Content []InputItem `json:"content"`
}

// Note returns what adds a message from us to a thread's history.
func Note(thread, text string) InjectParams {
	return InjectParams{ThreadRef{thread}, []ModelMessage{{"message", "developer", []InputItem{{Type: "input_text", Text: text}}}}}
}

type GoalParams struct {
	ThreadRef
	Objective string `json:"objective,omitempty"`
	Status    string `json:"status"`
}

type GoalResult struct {
	Goal *Goal `json:"goal"`
}

type GoalEvent struct {
	ThreadRef
	GoalResult
}

type Goal struct {
	Objective  string `json:"objective"`
	Status     string `json:"status"`
	TokensUsed int64  `json:"tokensUsed"`
}

// Active reports whether Codex starts turns for the goal by itself.
func (g *Goal) Active() bool { return g != nil && g.Status == "active" }

// An InputItem is a piece of a prompt.
type InputItem struct {
	Type string `json:"type"`
	Text string `json:"text,omitempty"`
	URL  string `json:"url,omitempty"`
}

type TurnParams struct {
	ThreadRef
	Input []InputItem `json:"input"`
}

type SteerParams struct {
	TurnParams
	ExpectedTurnID string `json:"expectedTurnId"`
}

type InterruptParams struct {
	ThreadRef
	TurnID string `json:"turnId"`
}

type ReviewParams struct {
	ThreadRef
	Target ReviewTarget `json:"target"`
}

type ReviewTarget struct {
	Type         string `json:"type"`
	SHA          string `json:"sha,omitempty"`
	Instructions string `json:"instructions,omitempty"`
}

type TurnResult struct {
	Turn Turn `json:"turn"`
}

type Turn struct {
	ID     string     `json:"id"`
	Status string     `json:"status"`
	Error  *TurnError `json:"error"`
	Items  []Item     `json:"items"`
}

type TurnError struct {
	Message string `json:"message"`
	Details string `json:"additionalDetails"`
	Info    Tag    `json:"codexErrorInfo"`
}

// Unauthorized reports whether the cause is a missing or expired sign-in.
func (e *TurnError) Unauthorized() bool {
	var failure struct {
		Status int `json:"httpStatusCode"`
	}
	return e.Info.Name == "unauthorized" || json.Unmarshal(e.Info.Data, &failure) == nil && failure.Status == 401
}

func (e *TurnError) Error() string {
	if e.Details == "" || e.Details == e.Message {
		return e.Message
	}
	return e.Message + ": " + e.Details
}
