package secret

import (
	"strings"
	"testing"
)

func TestTextThatGivesASecretAway(t *testing.T) {
	for text, want := range map[string]string{
		"API_TOKEN=abc make install":                                        "API_TOKEN=*** make install",
		`make PGPASSWORD='a b' X=1`:                                         `make PGPASSWORD='***' X=1`,
		"cmake -DLICENSE_KEY=7Hq2-99Zk .":                                   "cmake -DLICENSE_KEY=*** .",
		"bench --password swordfish --size 8":                               "bench --password *** --size 8",
		"SSHPASS=a PASS=b DB_PASS_PROD=c LICENSEKEY=7Hq2-99Zk":              "SSHPASS=*** PASS=*** DB_PASS_PROD=*** LICENSEKEY=***",
		"Server=x;Pwd=a1;NEXUS_CREDS=bob:b2 https://bob:c/d@e@example.org/": "Server=x;Pwd=***;NEXUS_CREDS=*** https://***@example.org/",
		"bench --api-key=abcd":                                              "bench --api-key=***",
		"https://ci:p@ss@example.org/x.git":                                 "https://***@example.org/x.git",
		"redis://:hunter2@db/0":                                             "redis://:***@db/0",
		"https://example.org/a?b=1&access_token=zz9&c=2":                    "https://example.org/a?b=1&access_token=***&c=2",
		"curl -H 'Authorization: Basic dXNlcjpwdw==' x":                     "curl -H 'Authorization: Basic ***' x",
		"curl -u me:opensesame x":                                           "curl -u me:*** x",
		`{"client_secret": "a1b2c3d4", "n": 1}`:                             `{"client_secret": "***", "n": 1}`,
		`echo "{\"password\": \"a1b2c3d4\", \"secret\": 66778899 }"`:        `echo "{\"password\": \"***\", \"secret\": *** }"`,
		`"{\"password\": \"ab&c d;ef1\", \"n\": \"x\"}"`:                    `"{\"password\": \"***\", \"n\": \"x\"}"`,
		`["API_TOKEN=\"ab cd12\" x", "TOKEN=\"ab\\", "y"]`:                  `["API_TOKEN=\"***\" x", "TOKEN=\"ab\\", "y"]`,
		"using ghp_" + strings.Repeat("a1", 18):                             "using ***",
		"CI_JOB_JWT_V2=eyJhbGciOiJ9.eyJzdWIi.c2ln":                          "CI_JOB_JWT_V2=***",
	} {
		if got := Mask(text); got != want || Mask(got) != got {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestOrdinaryTextStays(t *testing.T) {
	for _, text := range []string{
		"gobench/BenchmarkParse/token=identifier/key=0123456789", "UCX_IB_PKEY=0x80018001 max_tokens=4096 PWD=/home/ci/work",
		"--- PASS: TestLatency1 (0.01s)", "ssh://git@example.org/x.git", "http://ci.example.org:8080/job/a@2/ws", "make TOKEN=$TOKEN TOKEN_FILE=/run/token1",
		"the job token is wrong; give both ends the same --token or $WIREGAUGE_JOB_TOKEN", "latency per token: 12.3456 ms",
		"LD_LIBRARY_PATH=/opt/ucx1/lib --key small", `{"a": "PASSWORD=", "b": "c"}`,
	} {
		if got := Mask(text); got != text {
			t.Errorf("%s became %s", text, got)
		}
	}
}

func TestALearntSecretIsKnownAnywhere(t *testing.T) {
	LearnSettings("DB_PASSWORD=two $words", "MIRROR=https://ci:c0rrect-horse@example.org", "POSTGRES_PASSWORD=postgres", "MODE=unrelated")
	LearnSettings("DB_PASSWORD=84920175", "MAX_TOKEN=262144")
	Exempt("postgres/select/pw=84920175/262144")
	var log strings.Builder
	lines := &Lines{To: &log}
	for _, piece := range []string{"two $wo", "rds; postgres 84920175 849201756 262144 unrelated\nc0rrect", "-horse"} {
		_, _ = lines.Write([]byte(piece))
	}
	if err := lines.Flush(); err != nil || log.String() != "***; postgres *** 849201756 262144 unrelated\n***" {
		t.Errorf("got %q, %v", log.String(), err)
	}
	for _, before := range []string{"%22", "%2F", "100%", `\u0027`, `\x22`, `\042`} {
		if got := Mask(before + "84920175"); got != before+"***" {
			t.Errorf("after %s: got %q", before, got)
		}
	}
}

func TestMaskAllLeavesTheOriginal(t *testing.T) {
	type node struct {
		Lines []string
		Next  *node
		Named map[string]string
	}
	const text = "SECRET=abc"
	original := node{Next: &node{Lines: []string{text}, Named: map[string]string{"a": text}}}
	masked := MaskAll(original).Next
	if masked.Lines[0] != "SECRET=***" || masked.Named["a"] != "SECRET=***" || original.Next.Lines[0] != text || original.Next.Named["a"] != text {
		t.Errorf("got %+v from %+v", masked, original.Next)
	}
}

func TestNamesAndSizesAreNotTakenForSecrets(t *testing.T) {
	LearnSettings("TOKEN_BUCKET_BYTES=131072", "GIT_URL=https://jenkins@git.example.org/x.git")
	const id = "BenchmarkSign/alg=rsa,key=rsa2048-pss"
	Exempt(id)
	for _, text := range []string{id, "--filter '^" + id + "$'", "shaper/131072", "https://jenkins.example.org/job/1"} {
		if got := Mask(text); got != text {
			t.Errorf("%s became %s", text, got)
		}
	}
}

func TestLogins(t *testing.T) {
	for address, want := range map[string]string{
		"https://ci:p@ss@example.org/a@b.git": "ci:p@ss",
		"https://ci:it's#1@example.org/x":     "ci:it's#1",
		"persistent-https://t0ken@host":       "t0ken",
		"ftp://t0ken@example.org/x":           "t0ken",
		"ssh://git:hunter2@example.org/x":     "git:hunter2",
		"ssh://git@example.org:22/x":          "",
		"https://example.org:8080/a@b#c@d":    "",
		"git@example.org:x.git":               "",
	} {
		scheme, login, rest := CutLogin(address)
		if login != want || WithoutLogins(address+" "+address) != scheme+rest+" "+scheme+rest {
			t.Errorf("%s: got %q, %q and %q", address, scheme, login, rest)
		}
	}
}

func TestOnlyAPlainNameIsCertain(t *testing.T) {
	for setting, want := range map[string]bool{
		"DEPLOY_TOKEN=abc": true, "NEXUS_PSW=abc": true, "CI_JOB_JWT_V2=abc": true, "AWS_ACCESS_KEY_ID=abc": true, "SECRET_KEY=abc": true,
		"USE_JWT=ON": false, "USE_JWT=y": false, "JWT_BACKEND=openssl": false, "LLVM_PASS_LIST=licm": false, "BOS_TOKEN_ID=50256": false,
		"with_jwt=openssl": false,
	} {
		name, value, _ := strings.Cut(setting, "=")
		if IsCertain(name, value) != want {
			t.Errorf("%s: want %v", setting, want)
		}
	}
}
