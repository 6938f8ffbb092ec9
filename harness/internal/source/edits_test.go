package source

import "testing"

func TestEditsAreFoundByLineAndByFunction(t *testing.T) {
	edits := readEdits(`diff --git src/a b.c src/a b.c
--- src/a b.c	
+++ src/a b.c	
@@ -4,0 +5,2 @@ static int send_one(struct ep *ep)
+	getpid();
+++ not a file's name
@@ -20 +21,0 @@ void removed_from(void)
-	flush();
@@ -30,0 +31,4 @@ int before(void)
+static void added(void)
+{
+	work();
+}
`)
	for line, want := range map[int]bool{4: false, 5: true, 6: true, 7: false, 21: true, 22: true, 33: true} {
		if got := edits.HasLine("/cache/copy/src/a b.c", line); got != want {
			t.Errorf("line %d: edited is %v", line, got)
		}
	}
	if edits.HasLine("/cache/copy/othersrc/a b.c", 5) {
		t.Error("a file in another folder counts as edited")
	}
	for name, want := range map[string]bool{"send_one": true, "removed_from": true, "added": true, "before": false, "work": false} {
		if got := edits.HasFunction(name); got != want {
			t.Errorf("%s: edited is %v", name, got)
		}
	}
}
