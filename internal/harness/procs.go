package harness

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// A Process is a live process. They are found through /proc, so on Linux only.
type Process struct {
	PID, Parent int
	Args        []string
}

// Kill sends it SIGKILL.
func (p Process) Kill() {
	if process, err := os.FindProcess(p.PID); err == nil {
		_ = process.Kill() // it may be gone already
		_ = process.Release()
	}
}

// processesAtHome finds the processes of one side of one test, which alone have that HOME.
func processesAtHome(home string) (found []Process) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil || !slices.Contains(procList(pid, "environ"), "HOME="+home) {
			continue
		}
		_, parent := procStat(fmt.Sprintf("/proc/%d/stat", pid))
		found = append(found, Process{PID: pid, Parent: parent, Args: procList(pid, "cmdline")})
	}
	return found
}

func procList(pid int, name string) []string {
	data, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, name)) // empty once it has ended
	return strings.Split(strings.TrimSuffix(string(data), "\x00"), "\x00")
}

func procStat(path string) (state string, parent int) {
	data, _ := os.ReadFile(path)
	text := string(data)
	_, _ = fmt.Sscan(text[strings.LastIndex(text, ")")+1:], &state, &parent)
	return state, parent
}

// busy reports whether one of its threads is running, or waiting for a processor or a disk.
func (p Process) busy() bool {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/stat", p.PID))
	return slices.ContainsFunc(threads, func(path string) bool {
		state, _ := procStat(path)
		return state == "R" || state == "D"
	})
}

func killTree(all []Process, root int) {
	for _, p := range all {
		if p.Parent == root {
			killTree(all, p.PID)
			p.Kill()
		}
	}
}

// killAll goes on until none is left, because one may fork meanwhile.
func killAll(list func() []Process) {
	eventually(patience, func() bool {
		all := list()
		for _, p := range all {
			p.Kill()
		}
		return len(all) == 0
	})
}
