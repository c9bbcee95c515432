// Package shell quotes words for a POSIX shell and examines scripts without running them.
//
// [Quote], [Join] and [Split] go between words and command lines. [Names] lists what a script
// calls, and [LeadingPatches] takes the apply_patch calls off its front.
//
// [OnlyReads] decides what may run unasked where there is no sandbox. It accepts a small part of
// the language, on which bash, zsh, dash and BusyBox agree (reads.go), and a short list of
// programs and options (programs.go, git.go). It trusts the user's own set-up: the folders on
// PATH, the shell's start-up files, and git's configuration in the home folder and in any folder
// named .git. So the caller must put [SafePath] before the script, add [ReadEnv] to its environment,
// and not let anything named .git be edited unasked, at any depth.
package shell
