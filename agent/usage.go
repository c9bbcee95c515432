package agent

import (
	"fmt"
	"reflect"
	"time"

	"github.com/codexacpremote/codex-acp-remote/internal/codex"
)

// usageMeta rides on an empty message chunk, which is where hosts built on the fork look for it.
type usageMeta struct {
	Tokens     tokenUsage  `json:"token_usage"`
	RateLimits *rateLimits `json:"rate_limits,omitempty"`
}

type tokenUsage struct {
	Total         tokens `json:"total_token_usage"`
	Last          tokens `json:"last_token_usage"`
	ContextWindow *int64 `json:"model_context_window"`
}

type tokens struct {
	Input       int64 `json:"input_tokens"`
	CachedInput int64 `json:"cached_input_tokens"`
	Output      int64 `json:"output_tokens"`
	Reasoning   int64 `json:"reasoning_output_tokens"`
	Total       int64 `json:"total_tokens"`
}

type rateLimits struct {
	Primary   *rateWindow `json:"primary"`
	Secondary *rateWindow `json:"secondary"`
	Credits   *credits    `json:"credits"`
}

type rateWindow struct {
	UsedPercent   float64 `json:"used_percent"`
	WindowMinutes *int64  `json:"window_minutes"`
	ResetsAt      *int64  `json:"resets_at"`
}

func (w *rateWindow) String() string {
	text := fmt.Sprintf("%.0f%% used", w.UsedPercent)
	if w.WindowMinutes != nil {
		text += fmt.Sprintf(" of a window of %g hours", float64(*w.WindowMinutes*10/60)/10)
	}
	if w.ResetsAt != nil {
		text += ", until " + time.Unix(*w.ResetsAt, 0).Format("2 Jan 15:04 MST")
	}
	return text
}

type credits struct {
	HasCredits bool    `json:"has_credits"`
	Unlimited  bool    `json:"unlimited"`
	Balance    *string `json:"balance"`
}

func (t *thread) usageUpdated(e codex.UsageEvent) {
	t.mu.Lock()
	t.usage = &e.Usage
	prompted := len(t.prompts) > 0
	t.mu.Unlock()
	if e.Usage.ContextWindow != nil {
		t.view.send(usageUpdate{"usage_update", e.Usage.Last.Total, *e.Usage.ContextWindow})
	}
	if prompted { // on a resume, an empty chunk would start a message
		t.sendUsage(e.Usage)
	}
}

func (s *session) sendUsage(usage codex.Usage) {
	update := textChunk(agentMessage, "", "")
	update.Meta = &usageMeta{tokenUsage{tokens(usage.Total), tokens(usage.Last), usage.ContextWindow}, s.a.rateLimits.Load()}
	s.view.send(update)
}

// rateLimitsUpdated comes after the usage that it belongs to, and names no thread: limits are the account's.
func (a *agent) rateLimitsUpdated(e codex.RateLimitsEvent) {
	l := e.RateLimits
	limits := &rateLimits{(*rateWindow)(l.Primary), (*rateWindow)(l.Secondary), (*credits)(l.Credits)}
	if *limits == (rateLimits{}) || reflect.DeepEqual(a.rateLimits.Swap(limits), limits) {
		return
	}
	for _, s := range a.openSessions() {
		s.mu.Lock()
		usage, prompted := s.usage, len(s.prompts) > 0
		s.mu.Unlock()
		if usage != nil && prompted {
			s.sendUsage(*usage)
		}
	}
}
