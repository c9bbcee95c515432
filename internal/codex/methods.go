package codex

import (
	"context"
	"reflect"

	"github.com/codexacpremote/codex-acp-remote/internal/jsonrpc"
)

// None is the type of params or a result with no member that we use.
type None struct{}

// The requests that we send.
var (
	Initialize       = method[InitializeParams, InitializeResult]("initialize")
	AddEnvironment   = method[EnvironmentParams, None]("environment/add")
	ReadConfig       = method[ConfigParams, ConfigResult]("config/read")
	ReadRequirements = method[*None, RequirementsResult]("configRequirements/read")
	ListModels       = method[ModelParams, Page[Model]]("model/list")
	ListSkills       = method[SkillParams, SkillResult]("skills/list")
	ListMCPServers   = method[MCPStatusParams, Page[MCPStatus]]("mcpServerStatus/list")

	ReadAccount    = method[None, AccountResult]("account/read")
	ReadRateLimits = method[*None, RateLimitsEvent]("account/rateLimits/read")
	StartLogin     = method[LoginParams, Login]("account/login/start")
	CancelLogin    = method[LoginRef, None]("account/login/cancel")
	Logout         = method[*None, None]("account/logout")

	StartThread       = method[StartParams, ThreadResult]("thread/start")
	ResumeThread      = method[ResumeParams, ThreadResult]("thread/resume")
	ForkThread        = method[ResumeParams, ThreadResult]("thread/fork")
	ReadThread        = method[ThreadRef, ThreadResult]("thread/read")
	UpdateSettings    = method[SettingsParams, None]("thread/settings/update")
	UnsubscribeThread = method[ThreadRef, Unsubscribed]("thread/unsubscribe")
	DeleteThread      = method[ThreadRef, None]("thread/delete")
	ListTurns         = method[TurnsParams, Page[Turn]]("thread/turns/list")
	InjectItems       = method[InjectParams, None]("thread/inject_items")
	Compact           = method[ThreadRef, None]("thread/compact/start")
	GetGoal           = method[ThreadRef, GoalResult]("thread/goal/get")
	SetGoal           = method[GoalParams, GoalResult]("thread/goal/set")
	ClearGoal         = method[ThreadRef, None]("thread/goal/clear")

	StartTurn     = method[TurnParams, TurnResult]("turn/start")
	SteerTurn     = method[SteerParams, None]("turn/steer")
	InterruptTurn = method[InterruptParams, None]("turn/interrupt")
	StartReview   = method[ReviewParams, TurnResult]("review/start")
)

// The notifications that we read.
var (
	TurnStarted       = event[TurnEvent]("turn/started")
	TurnCompleted     = event[TurnEvent]("turn/completed")
	TurnFailed        = event[ErrorEvent]("error")
	PlanUpdated       = event[PlanEvent]("turn/plan/updated")
	ItemStarted       = event[ItemEvent]("item/started")
	ItemCompleted     = event[ItemEvent]("item/completed")
	MessageDelta      = event[Delta]("item/agentMessage/delta")
	PlanDelta         = event[Delta]("item/plan/delta")
	SummaryDelta      = event[Delta]("item/reasoning/summaryTextDelta")
	SummaryPartAdded  = event[SummaryPart]("item/reasoning/summaryPartAdded")
	ReasoningDelta    = event[Delta]("item/reasoning/textDelta")
	UsageUpdated      = event[UsageEvent]("thread/tokenUsage/updated")
	GoalUpdated       = event[GoalEvent]("thread/goal/updated")
	GoalCleared       = event[ThreadRef]("thread/goal/cleared")
	ThreadClosed      = event[ThreadRef]("thread/closed")
	ModelRerouted     = event[RerouteEvent]("model/rerouted")
	MCPStatusUpdated  = event[MCPEvent]("mcpServer/startupStatus/updated")
	Warned            = event[WarningEvent]("warning")
	ConfigWarned      = event[ConfigWarning]("configWarning")
	RateLimitsUpdated = event[RateLimitsEvent]("account/rateLimits/updated")
	LoginCompleted    = event[LoginEvent]("account/login/completed")
)

// The requests that we answer.
var (
	ApproveCommand = question[CommandApproval, Decision]("item/commandExecution/requestApproval")
	ApprovePatch   = question[PatchApproval, Decision]("item/fileChange/requestApproval")
	CallTool       = question[ToolCall, ToolResult]("item/tool/call")
	AskUser        = question[UserQuestions, UserAnswers]("item/tool/requestUserInput")
	Elicit         = question[Elicitation, ElicitationResult]("mcpServer/elicitation/request")
)

// A Message describes one of the above, for the test against Codex's schema.
type Message struct {
	// Union is the schema's list that has it: ClientRequest, ServerNotification or ServerRequest.
	Union, Name    string
	Params, Result reflect.Type
}

var messages []Message

func register[P, R any](union, name string) string {
	messages = append(messages, Message{union, name, reflect.TypeFor[P](), reflect.TypeFor[R]()})
	return name
}

// A Method is a request to Codex.
type Method[P, R any] string

func method[P, R any](name string) Method[P, R] {
	return Method[P, R](register[P, R]("ClientRequest", name))
}

// Call sends the request and waits for its answer.
func (m Method[P, R]) Call(ctx context.Context, s *Server, params P) (result R, err error) {
	err = s.Call(ctx, string(m), params, &result)
	return result, err
}

// An Event is a notification from Codex.
type Event[P any] string

func event[P any](name string) Event[P] {
	return Event[P](register[P, None]("ServerNotification", name))
}

// Handle adds serve to handlers. It runs in order with other events, and must not wait for Codex.
func (e Event[P]) Handle(handlers map[string]jsonrpc.Handler, serve func(P)) {
	handlers[string(e)] = jsonrpc.Notification(serve)
}

// A Question is a request from Codex.
type Question[P, R any] string

func question[P, R any](name string) Question[P, R] {
	return Question[P, R](register[P, R]("ServerRequest", name))
}

// Handle adds serve to handlers.
func (q Question[P, R]) Handle(handlers map[string]jsonrpc.Handler, serve func(context.Context, P) (R, error)) {
	handlers[string(q)] = jsonrpc.Method(serve)
}

// A Page is part of a list.
type Page[T any] struct {
	Data       []T    `json:"data"`
	NextCursor string `json:"nextCursor"`
}

// Pages calls fetch with each cursor in turn, and returns the whole list.
func Pages[T any](fetch func(cursor string) (Page[T], error)) ([]T, error) {
	var all []T
	for cursor := ""; ; {
		page, err := fetch(cursor)
		if all, cursor = append(all, page.Data...), page.NextCursor; err != nil || cursor == "" {
			return all, err
		}
	}
}
