package codex

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
)

// Codex ignores members that it does not know, and would then run tools on this machine.
// So it is asked where they would run, and anything but the expected answer is a refusal.

var (
	environmentStatus = method[environmentRef, statusResult]("environment/status")
	listLoadedThreads = method[None, Page[string]]("thread/loaded/list")
)

type environmentRef struct {
	EnvironmentID string `json:"environmentId"`
}

type statusResult struct {
	Status string `json:"status"`
}

// checkNotLocal fails unless Codex has no environment on this machine.
func (s *Server) checkNotLocal(ctx context.Context) error {
	local, err := environmentStatus.Call(ctx, s, environmentRef{"local"})
	switch {
	case err != nil:
		return fmt.Errorf("%w\nThis Codex (%s) does not say where it would run commands, so it is not used: %s", err, s.Version, Remedy)
	case local.Status != "unknown":
		return fmt.Errorf("this Codex (%s) could run commands on the agent's machine, so it is not used. If %s exists, begin it with `include_local = false`. Otherwise %s",
			s.Version, filepath.Join(s.Home, "environments.toml"), Remedy)
	}
	return nil
}

// CheckBound fails unless a thread, as Codex has described it, works in that environment and no other.
func (s *Server) CheckBound(described ThreadResult, environmentID string) error {
	if !slices.Equal(described.Thread.Environments, []environmentRef{{environmentID}}) {
		return fmt.Errorf("this Codex (%s) did not take the client's workspace as the only one, so nothing is run: %s", s.Version, Remedy)
	}
	return nil
}

// Unused reports whether Codex confirms that no loaded thread has an environment.
// Threads that are known to have another are not asked about.
func (s *Server) Unused(ctx context.Context, environmentID string, hasAnother func(threadID string) bool) bool {
	loaded, err := listLoadedThreads.Call(ctx, s, None{})
	if err != nil || loaded.NextCursor != "" {
		return false
	}
	return !slices.ContainsFunc(slices.DeleteFunc(loaded.Data, hasAnother), func(id string) bool {
		read, err := ReadThread.Call(ctx, s, ThreadRef{id})
		return err != nil || read.Thread.Environments == nil || slices.Contains(read.Thread.Environments, environmentRef{environmentID})
	})
}
