package kept

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/wiregauge/wiregauge/harness/internal/result"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// lay makes files under a new folder, and gives that. A text of "-> X" makes a link,
// and $DIR stands for the folder.
func lay(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		check(t, os.MkdirAll(filepath.Dir(path), 0o755))
		text = strings.ReplaceAll(text, "$DIR", dir)
		if target, link := strings.CutPrefix(text, "-> "); link {
			check(t, os.Symlink(target, path))
		} else {
			check(t, os.WriteFile(path, []byte(text), 0o644))
		}
	}
	return dir
}

func contentOf(path string) string {
	text, _ := os.ReadFile(path)
	return string(text)
}

func TestACopyStandsAlone(t *testing.T) {
	dir := lay(t, map[string]string{
		"prefix/lib/liba.so.1": "a", "prefix/lib/liba.so": "-> $DIR/prefix/lib/liba.so.1",
		"prefix/lib/libb.so": "-> ../../tree/libb.so", "tree/libb.so": "b",
		"prefix/share": "-> $DIR/tree/share", "tree/share/data": "data", "tree/share/up": "-> $DIR/prefix",
		"prefix/etc/conf": "$DIR/prefix/share/data", "prefix/etc/unused": "secret",
		"prefix/.git/config": "token", "prefix/.env": "token", "prefix/later": "-> $DIR/tree/later",
	})
	prefix := filepath.Join(dir, "prefix")
	used := []string{"lib/liba.so", "lib/libb.so", "share/up/share/data", "etc/conf", ".git/config", ".env"}
	tree, err := Scan(prefix)
	check(t, err)
	opened, err := tree.Watch(func() {
		for _, name := range used {
			contentOf(filepath.Join(prefix, name))
		}
	})
	check(t, err)
	if want := []string{".env", "etc/conf", "lib/liba.so.1", "lib/libb.so", "share/data"}; !slices.Equal(opened.Files, want) {
		t.Fatalf("saw %q opened, want %q", opened.Files, want)
	}
	packed, err := Pack(result.Needs{Prefix: prefix, Files: opened.Files})
	check(t, err)
	check(t, os.RemoveAll(dir))

	c, err := Install(packed)
	check(t, err)
	in := func(name string) string { return contentOf(filepath.Join(c.Prefix, name)) }
	named := in("etc/conf")
	if got := []string{in(used[0]), in(used[1]), in(used[2]), contentOf(named)}; !slices.Equal(got, []string{"a", "b", "data", "data"}) {
		t.Errorf("the copy has %q", got)
	}
	if in("etc/unused") != "\x00" || !c.Lacks("etc/unused") || !c.Lacks(".env") || c.Lacks("etc/conf") {
		t.Errorf("a file that was not needed is no stub: %q", in("etc/unused"))
	}
	for _, name := range []string{".git", "later"} {
		if _, err := os.Lstat(filepath.Join(c.Prefix, name)); err == nil {
			t.Errorf("the copy has %s", name)
		}
	}
	c.Close()
	for _, path := range []string{c.Prefix, c.aliases[prefix]} {
		if _, err := os.Lstat(path); err == nil {
			t.Errorf("%s was left behind", path)
		}
	}
}

func TestDamageIsNeverInstalled(t *testing.T) {
	packed, err := Pack(result.Needs{Prefix: lay(t, map[string]string{"a": "one", "b": "two"}), Files: []string{"a", "b"}})
	check(t, err)
	// Each is a sound stream, so only the digest can tell.
	packed.Contents[digestOf([]byte("one"))] = packed.Contents[digestOf([]byte("two"))]
	if _, err := Install(packed); !errors.Is(err, errDamaged) {
		t.Errorf("got %v", err)
	}
}

func TestABuildPastTheLimitsIsRefused(t *testing.T) {
	prefix := lay(t, map[string]string{"sparse": ""})
	check(t, os.Truncate(filepath.Join(prefix, "sparse"), maxPlain+1))
	noise := make([]byte, maxPacked+1)
	_, _ = rand.Read(noise)
	check(t, os.WriteFile(filepath.Join(prefix, "noise"), noise, 0o644))
	for _, name := range []string{"sparse", "noise"} {
		if _, err := Pack(result.Needs{Prefix: prefix, Files: []string{name}}); !errors.Is(err, errTooLarge) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestOnlyAWholePathIsReplaced(t *testing.T) {
	same := []string{"\x00", "/opt/ucx-main/lib:", "\x00/home/opt/ucx/lib ", "/opt/ucx2 ", "/opt/ucx.old\n"}
	moved := []string{"/opt/ucx/lib:", "'/opt/ucx'", "${DIR:-/opt/ucx}", "/opt/ucx\x00"}
	rapid.Check(t, func(t *rapid.T) {
		var text, want string
		for _, piece := range rapid.SliceOf(rapid.SampledFrom(slices.Concat(same, moved))).Draw(t, "pieces") {
			text += piece
			if slices.Contains(moved, piece) {
				piece = strings.Replace(piece, "/opt/ucx", "/tmp/ABC", 1)
			}
			want += piece
		}
		content := []byte(text)
		replacePath(content, "/opt/ucx", "/tmp/ABC")
		if string(content) != want {
			t.Fatalf("got %q, want %q", content, want)
		}
	})
}
