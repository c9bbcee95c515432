package scripted

import (
	"encoding/json"
	"fmt"
	"net/http"
)

// SearchProvider is the line for Config.Provider that gives code-mode models their search tool, web.run.
const SearchProvider = "supports_standalone_web_search = true"

// search finds nothing, and tells the model how far it was let look: "Web access: " and true, false or "indexed".
func search(w http.ResponseWriter, r *http.Request) {
	var asked struct {
		Settings struct {
			Access json.RawMessage `json:"external_web_access"`
		} `json:"settings"`
	}
	if err := json.NewDecoder(r.Body).Decode(&asked); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	_ = json.NewEncoder(w).Encode(struct { // Codex may have given up
		Output string `json:"output"`
	}{fmt.Sprintf("Web access: %s", asked.Settings.Access)})
}
