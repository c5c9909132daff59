package docs

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	repository = os.DirFS("..")

	fencedCode   = regexp.MustCompile("(?ms)^```.*?^```")
	inlineCode   = regexp.MustCompile("``.*?``|`.*?`")
	heading      = regexp.MustCompile(`(?m)^#+ (.*)`)
	notInAnchor  = regexp.MustCompile(`[^\pL\pN _-]`)
	relativeLink = regexp.MustCompile(`\]\(([^):]+)\)`)
	pageFromRoot = regexp.MustCompile(`\bdocs/[\w-]+\.md(#[\w-]+)?`)
	pageBeside   = regexp.MustCompile(`\b[\w-]+\.md(#[\w-]+)?`)
	// released is what deploy/release puts in an archive.
	released = regexp.MustCompile(`^(LICENSE|README\.md|CHANGELOG\.md|millrace\.d\.ts|(deploy|docs|examples)(/.*)?)$`)
)

func TestLinksAndNamedPagesExist(t *testing.T) {
	checked := 0
	err := fs.WalkDir(repository, ".", func(file string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() {
			if name := entry.Name(); name == "node_modules" || name != "." && name[0] == '.' {
				return fs.SkipDir
			}
			return nil
		}
		for _, target := range targets(t, file) {
			checked++
			page, anchor, _ := strings.Cut(target, "#")
			if _, err := fs.Stat(repository, page); err != nil {
				t.Errorf("%s names %s, which does not exist", file, page)
			} else if released.MatchString(file) && (!released.MatchString(page) || path.Ext(page) == ".go") {
				t.Errorf("%s links to %s, which a release archive lacks", file, page)
			} else if anchor != "" && !slices.Contains(anchors(t, page), anchor) {
				t.Errorf("%s names %s, but that page has no such heading", file, target)
			}
		}
		return nil
	})
	if err != nil || checked == 0 {
		t.Fatalf("checked %d links: %v", checked, err)
	}
}

// targets returns what a file links to or names, as paths from the repository's root.
func targets(t *testing.T, file string) (found []string) {
	switch extension := path.Ext(file); {
	case extension == ".md":
		for _, link := range relativeLink.FindAllStringSubmatch(inlineCode.ReplaceAllString(prose(t, file), ""), -1) {
			if link[1][0] == '#' {
				found = append(found, file+link[1])
			} else {
				found = append(found, path.Join(path.Dir(file), link[1]))
			}
		}
	case file == "docs/openapi.yaml":
		for _, page := range pageBeside.FindAllString(prose(t, file), -1) {
			found = append(found, path.Join("docs", page))
		}
	case slices.Contains([]string{".go", ".ts", ".tsx", ".yaml", ".yml"}, extension):
		found = pageFromRoot.FindAllString(prose(t, file), -1)
	}
	return found
}

// anchors returns those that GitHub makes of a page's headings.
func anchors(t *testing.T, page string) (found []string) {
	for _, title := range heading.FindAllStringSubmatch(prose(t, page), -1) {
		found = append(found, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-"))
	}
	return found
}

// prose returns a file's text without its fenced code.
func prose(t *testing.T, file string) string {
	t.Helper()
	text, err := fs.ReadFile(repository, file)
	if err != nil {
		t.Fatal(err)
	}
	return fencedCode.ReplaceAllString(string(text), "")
}
