package scripted

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
)

// Codex offers its tools in one of two ways, by the model's name.
const (
	// PlainModel calls each tool as a function.
	PlainModel = "gpt-5.5"
	// CodeModel writes JavaScript that calls the tools, as every newer model does.
	CodeModel = "gpt-6.1-sol"
)

// Config varies the config.toml that WriteConfig writes. The zero value is usable.
type Config struct {
	// Model defaults to PlainModel.
	Model string
	// TOML is more configuration: top-level keys, then tables. Features go in as dotted keys.
	TOML string
	// Provider is more keys for the scripted provider's table.
	Provider string
	// Retries is how often Codex repeats a failed request or stream.
	Retries int
}

const configTemplate = `model = %q
model_provider = "scripted"
check_for_update_on_startup = false
chatgpt_base_url = "%[2]s/none"
analytics.enabled = false
features.plugins = false
features.apps = false
features.remote_plugin = false
%[3]s

[model_providers.scripted]
name = "scripted"
base_url = "%[2]s/v1"
wire_api = "responses"
request_max_retries = %[4]d
stream_max_retries = %[4]d
%[5]s
`

// WriteConfig makes home a CODEX_HOME whose Codex talks to this server alone.
// Codex refuses to make its helper programs in a home inside the system's temporary folder.
func (s *Server) WriteConfig(home string, c Config) error {
	if err := os.MkdirAll(home, 0o700); err != nil {
		return err
	}
	text := fmt.Sprintf(configTemplate, cmp.Or(c.Model, PlainModel), s.URL, c.TOML, c.Retries, c.Provider)
	return os.WriteFile(filepath.Join(home, "config.toml"), []byte(text), 0o600)
}
