package codex

import "encoding/json"

// The messages about the installation: settings, models, skills, MCP servers and the account.
// Codex's schema documents their members.

type InitializeParams struct {
	ClientInfo   ClientInfo   `json:"clientInfo"`
	Capabilities Capabilities `json:"capabilities"`
}

type ClientInfo struct {
	Name    string `json:"name"`
	Version string `json:"version"`
}

type Capabilities struct {
	ExperimentalAPI           bool     `json:"experimentalApi"`
	OptOutNotificationMethods []string `json:"optOutNotificationMethods"`
}

type InitializeResult struct {
	UserAgent string `json:"userAgent"`
	CodexHome string `json:"codexHome"`
}

type EnvironmentParams struct {
	EnvironmentID    string `json:"environmentId"`
	ExecServerURL    string `json:"execServerUrl"`
	AuthBearerToken  string `json:"authBearerToken"`
	ConnectTimeoutMs int64  `json:"connectTimeoutMs"`
}

type ConfigParams struct {
	Cwd string `json:"cwd,omitempty"`
}

type ConfigResult struct {
	Config Config `json:"config"`
}

// Config is the user's settings, with every layer applied.
type Config struct {
	Model                 string `json:"model"`
	ReasoningEffort       string `json:"model_reasoning_effort"`
	ServiceTier           string `json:"service_tier"`
	WebSearch             string `json:"web_search"`
	DeveloperInstructions string `json:"developer_instructions"`
	SandboxMode           string `json:"sandbox_mode"`
	DefaultPermissions    string `json:"default_permissions"`
	WorkspaceWrite        struct {
		WritableRoots   []string `json:"writable_roots"`
		NetworkAccess   bool     `json:"network_access"`
		ExcludeTmpdir   bool     `json:"exclude_tmpdir_env_var"`
		ExcludeSlashTmp bool     `json:"exclude_slash_tmp"`
	} `json:"sandbox_workspace_write"`
	MCPServers map[string]ConfiguredServer `json:"mcp_servers"`
}

// A ConfiguredServer is an MCP server in the user's settings. One with no Command is reached over HTTP.
type ConfiguredServer struct {
	Command string   `json:"command"`
	Args    []string `json:"args"`
	Cwd     string   `json:"cwd"`
	Enabled *bool    `json:"enabled"`
}

// A Tag is the name of a variant that Codex writes as a string, or as an object with one member if it carries data.
type Tag struct {
	Name string
	Data json.RawMessage
}

func (t *Tag) UnmarshalJSON(data []byte) error {
	if data[0] != '{' {
		return json.Unmarshal(data, &t.Name)
	}
	var members map[string]json.RawMessage
	err := json.Unmarshal(data, &members)
	for t.Name, t.Data = range members {
		break
	}
	return err
}

type RequirementsResult struct {
	Requirements Requirements `json:"requirements"`
}

// Requirements are an administrator's limits. A nil list allows everything.
type Requirements struct {
	ApprovalPolicies   []Tag           `json:"allowedApprovalPolicies"`
	ApprovalsReviewers []string        `json:"allowedApprovalsReviewers"`
	SandboxModes       []string        `json:"allowedSandboxModes"`
	PermissionProfiles map[string]bool `json:"allowedPermissionProfiles"`
	WebSearchModes     []string        `json:"allowedWebSearchModes"`
}

type ModelParams struct {
	Cursor        string `json:"cursor,omitempty"`
	IncludeHidden bool   `json:"includeHidden"`
}

type Model struct {
	Model         string `json:"model"`
	DisplayName   string `json:"displayName"`
	Description   string `json:"description"`
	Hidden        bool   `json:"hidden"`
	IsDefault     bool   `json:"isDefault"`
	DefaultEffort string `json:"defaultReasoningEffort"`
	Efforts       []struct {
		Effort      string `json:"reasoningEffort"`
		Description string `json:"description"`
	} `json:"supportedReasoningEfforts"`
	ServiceTiers []ServiceTier `json:"serviceTiers"`
}

type ServiceTier struct {
	ID          string `json:"id"`
	Description string `json:"description"`
}

type SkillParams struct {
	Cwds        []string `json:"cwds"`
	ForceReload bool     `json:"forceReload"`
}

type SkillResult struct {
	Data []struct {
		Skills []Skill `json:"skills"`
	} `json:"data"`
}

type Skill struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	Path        string `json:"path"`
	Scope       string `json:"scope"`
	Enabled     bool   `json:"enabled"`
}

type MCPStatusParams struct {
	ThreadID string `json:"threadId"`
	Server   string `json:"serverName"`
	Detail   string `json:"detail"`
}

type MCPStatus struct {
	Name  string          `json:"name"`
	Tools map[string]None `json:"tools"`
}

type MCPEvent struct {
	ThreadRef
	Name   string `json:"name"`
	Status string `json:"status"`
	Error  string `json:"error"`
}

type ConfigWarning struct {
	Summary string `json:"summary"`
}

type AccountResult struct {
	Account            *Account `json:"account"`
	RequiresOpenAIAuth bool     `json:"requiresOpenaiAuth"`
}

type Account struct {
	Type     string `json:"type"`
	Email    string `json:"email"`
	PlanType string `json:"planType"`
}

type LoginParams struct {
	Type   string `json:"type"`
	APIKey string `json:"apiKey,omitempty"`
}

type LoginRef struct {
	LoginID string `json:"loginId"`
}

type Login struct {
	LoginRef
	AuthURL         string `json:"authUrl"`
	VerificationURL string `json:"verificationUrl"`
	UserCode        string `json:"userCode"`
}

type LoginEvent struct {
	LoginRef
	Success bool   `json:"success"`
	Error   string `json:"error"`
}

type RateLimitsEvent struct {
	RateLimits RateLimits `json:"rateLimits"`
}

type RateLimits struct {
	Primary   *RateWindow `json:"primary"`
	Secondary *RateWindow `json:"secondary"`
	Credits   *Credits    `json:"credits"`
}

type RateWindow struct {
	UsedPercent   float64 `json:"usedPercent"`
	WindowMinutes *int64  `json:"windowDurationMins"`
	ResetsAt      *int64  `json:"resetsAt"`
}

type Credits struct {
	HasCredits bool    `json:"hasCredits"`
	Unlimited  bool    `json:"unlimited"`
	Balance    *string `json:"balance"`
}
