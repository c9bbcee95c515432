package codex

import (
	"slices"
	"strings"

	"github.com/codexacpremote/codex-acp-remote/internal/jsonrpc"
)

// With a ChatGPT sign-in, [ReadAccount] asks ChatGPT about it. Only an error's words tell a refusal from an outage.

// SignInRefused reports whether an error of [ReadAccount] calls for a new sign-in.
func SignInRefused(err error) bool {
	return says(err, "sign in again", "unauthorized (401)", "selected workspace missing", "requires a ChatGPT account id")
}

// SignInUnchecked reports whether an error of [ReadAccount] means that ChatGPT could not be asked.
func SignInUnchecked(err error) bool {
	return says(err, "routing discovery failed", "routing discovery timed out")
}

// SignInChanged reports whether an error of [ReadAccount] means only that a sign-in ended meanwhile.
func SignInChanged(err error) bool { return says(err, "account changed during") }

func says(err error, phrases ...string) bool {
	return err != nil && jsonrpc.Code(err) != 0 && slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(err.Error(), phrase) })
}
