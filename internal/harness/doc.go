// Package harness runs the built agent and the real Codex for tests and
// benchmarks. It plays the editor, and a script plays the model.
//
//	a := harness.Start(t, harness.Options{Editor: harness.Zed, Files: harness.Files{"a.txt": "one\n"}})
//	a.Answer(harness.AllowOnce)
//	turn := a.NewSession().Run(scripted.Exec("rm a.txt"))
//	a.Workspace.WantFiles(nil)
//
// A package that uses it calls [Main] from TestMain.
//
// # Two sides
//
// A [Machine] is the agent's side: a CODEX_HOME, an environment and the scripted
// model. A [Workspace] is the editor's: a project with its own HOME, TMPDIR and
// PATH. The agent runs in a mount namespace that hides the workspace, where one
// can be made. The test itself sees both.
//
// # What every test checks
//
// When a test ends, or calls [Agent.Stop], its sessions are closed and the agent's
// input ends. The test fails, and prints the agent's log, if
//
//   - a line from the agent breaks ACP's v1 schema. Only session/fork is held to the
//     unstable schema, and only session/set_model and "_" methods go unchecked;
//   - the agent called a method that the editor did not offer, asked a question
//     that the test did not expect, or showed a terminal that did not exist;
//   - a terminal was not released, or a file was left in the workspace's TMPDIR;
//   - the agent reported a data race or a panic, or did not exit.
//
// # Environment
//
// CODEX_PATH names the Codex to use instead of the one under tools.
// CODEX_ACP_REMOTE_BINARY names a built agent to use instead of building one.
package harness
