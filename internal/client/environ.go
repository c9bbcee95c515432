package client

import (
	"os"
	"slices"
	"strings"
)

// Environ returns our environment without Codex's credentials, for a command that is not Codex.
func Environ() []string {
	return slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return strings.EqualFold(name, "CODEX_API_KEY") || strings.EqualFold(name, "OPENAI_API_KEY")
	})
}
