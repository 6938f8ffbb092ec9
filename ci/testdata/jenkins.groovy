// A stand-in for Jenkins: `groovy jenkins.groovy FILE` runs a declarative
// pipeline in the current folder. It knows only the directives and steps that
// our Jenkinsfiles use, and fails on any other. A parameter's value is taken
// from the environment, and so is the id of the checkout's credential,
// CHECKOUT_CREDENTIAL. A credential's secret is secret-of-ID.
// It exits 1 for a failed build, and 2 for an unstable one.
import org.codehaus.groovy.control.CompilerConfiguration

class StepFailed extends Exception {}

class Jenkins {
    Map env = new HashMap(System.getenv())
    Map params = [:]
    boolean green = true
    boolean stageWanted = true
    Map currentBuild = [description: '', result: 'SUCCESS']

    void pipeline(Closure body) { body() }
    void agent(Closure body) { body() }
    void options(Closure body) { body() }
    void parameters(Closure body) { body() }
    void stages(Closure body) { body() }
    void label(String name) { println "agent: $name" }
    void timeout(Map limit) { assert limit.time > 0 && limit.unit in ['MINUTES', 'HOURS'] }

    // One name serves for a parameter and for a credential.
    Map string(Map it) {
        if (!it.credentialsId) params[it.name] = env.get(it.name, it.defaultValue)
        it
    }
    void booleanParam(Map parameter) { params[parameter.name] = env.get(parameter.name, "$parameter.defaultValue").toBoolean() }

    void environment(Closure body) {
        def variables = new Expando(env: env)
        variables.with(body)
        env += variables.properties.findAll { it.key != 'env' }
    }

    void stage(String name, Closure body) {
        stageWanted = green
        env.STAGE_NAME = name
        body()
        stageWanted = true
    }

    void when(Closure condition) { stageWanted &= condition() }
    boolean changeRequest() { env.CHANGE_ID }
    void post(Closure body) { body() }
    void always(Closure body) { steps(body) }

    void steps(Closure body) {
        try {
            if (stageWanted) body()
        } catch (StepFailed ignored) {
            green = false
        }
    }

    void script(Closure body) { body() }
    void echo(String text) { println text }
    boolean fileExists(String path) { new File(path).exists() }
    String readFile(String path) { new File(path).text }
    void unstable(String why) { currentBuild.result = 'UNSTABLE' }

    Map getScm() {
        [userRemoteConfigs: [[url: 'git config remote.origin.url'.execute().text.trim(), credentialsId: env.CHECKOUT_CREDENTIAL]]]
    }

    Map gitUsernamePassword(Map it) { [credentialsId: it.credentialsId, git: true] }

    void withCredentials(List bindings, Closure body) {
        def (binding) = bindings
        println "lent: $binding.credentialsId"
        def secret = "secret-of-$binding.credentialsId"
        if (!binding.git) {
            lend([(binding.variable): secret], body)
            return
        }
        // As in the git plugin, a script answers git's questions for as long as the block lasts.
        def ask = File.createTempFile('auth', '.sh')
        ask.text = "#!/bin/sh\ncase \$1 in Username*) echo jenkins;; Password*) echo $secret;; esac\n"
        ask.executable = true
        try {
            lend([GIT_ASKPASS: ask.path, GIT_USERNAME: 'jenkins', GIT_PASSWORD: secret, GIT_TERMINAL_PROMPT: 'false'], body)
        } finally {
            ask.delete()
        }
    }

    void sshagent(List ids, Closure body) { lend([SSH_AUTH_SOCK: "agent-of-${ids[0]}"], body) }

    private void lend(Map variables, Closure body) {
        env.putAll(variables)
        try {
            body()
        } finally {
            variables.keySet().each { env.remove(it) }
        }
    }

    void sh(String script) {
        if (sh(script: script, returnStatus: true) != 0) throw new StepFailed()
    }

    int sh(Map step) {
        assert step.returnStatus
        def shell = new ProcessBuilder('/bin/sh', '-xec', step.script).inheritIO()
        env.each { name, value -> shell.environment().put(name, value.toString()) }
        shell.start().waitFor()
    }

    void archiveArtifacts(Map step) {
        def files = new File(step.artifacts - '/**').list()
        if (!files && !step.allowEmptyArchive) throw new StepFailed()
        println "archived: ${files?.sort()?.join(' ')}"
    }

    void junit(String path) {
        def report = new File(path)
        def cases = report.exists() ? new XmlSlurper().parse(report).testsuite.testcase : []
        def failed = cases.findAll { it.failure.size() || it.error.size() }
        println "junit: ${cases.size()} cases, ${failed.size()} failed"
        if (!cases.size() || failed.size()) throw new StepFailed()
    }
}

def jenkins = new Jenkins()
def file = new GroovyShell(new CompilerConfiguration(scriptBaseClass: DelegatingScript.name)).parse(new File(args[0]).text)
file.setDelegate(jenkins)
file.run()
def result = jenkins.green ? jenkins.currentBuild.result : 'FAILURE'
println "description: $jenkins.currentBuild.description\nresult: $result"
System.exit(['SUCCESS', 'FAILURE', 'UNSTABLE'].indexOf(result))
