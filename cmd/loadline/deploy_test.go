package main

import (
	"encoding/json"
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"
)

// podOwner is as much of a workload as decides what its containers run.
type podOwner struct {
	Spec struct {
		Template struct {
			Spec struct {
				Containers []struct {
					Image string
					Args  []string
					Env   []struct{ Name, Value string }
				}
			}
		}
	}
}

func TestKubernetesContainerArgumentsParse(t *testing.T) {
	manifests, err := fs.Glob(os.DirFS(repositoryRoot), "deploy/kubernetes/*/*.yaml")
	if err != nil {
		t.Fatal(err)
	}
	checked := 0
	for _, name := range manifests {
		var owner podOwner
		if err := yaml.Unmarshal([]byte(readRepositoryFile(t, name)), &owner); err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		for _, container := range owner.Spec.Template.Spec.Containers {
			if container.Image != "loadline" {
				continue
			}
			var variables []string
			for _, v := range container.Env {
				variables = append(variables, "$("+v.Name+")", v.Value)
			}
			for i, arg := range container.Args {
				if container.Args[i] = strings.NewReplacer(variables...).Replace(arg); strings.Contains(container.Args[i], "$(") {
					t.Errorf("%s: %s names a variable that is not set", name, arg)
				}
			}
			if _, err := parseArgs(container.Args); err != nil {
				t.Errorf("%s: %v", name, err)
			}
			checked++
		}
	}
	if checked < 5 {
		t.Errorf("found %d containers, want the coordinator, the service and three kinds of agent", checked)
	}
}

func TestTheImagesCommandParses(t *testing.T) {
	_, command, _ := strings.Cut(readRepositoryFile(t, "deploy/Containerfile"), "\nCMD ")
	var args []string
	if err := json.Unmarshal([]byte(command), &args); err != nil {
		t.Fatal(err)
	}
	if _, err := parseArgs(args); err != nil {
		t.Error(err)
	}
}

func TestTheSystemdUnitsCommandsParse(t *testing.T) {
	for _, name := range []string{"deploy/systemd/loadline-agent.service", "deploy/systemd/loadline-serve.service"} {
		command := regexp.MustCompile(`(?m)^ExecStart=(.*) \$\w+_FLAGS$`).FindStringSubmatch(readRepositoryFile(t, name))
		if command == nil || len(checkScript(t, name, command[1])) != 1 {
			t.Errorf("%s does not start loadline", name)
		}
	}
}

func TestTheComposeFilesCommandParses(t *testing.T) {
	var file struct {
		Services map[string]struct{ Command []string }
	}
	if err := yaml.Unmarshal([]byte(readRepositoryFile(t, "deploy/compose/compose.yaml")), &file); err != nil {
		t.Fatal(err)
	}
	if _, err := parseArgs(file.Services["serve"].Command); err != nil {
		t.Error(err)
	}
}
