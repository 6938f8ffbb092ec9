// A stand-in for Jenkins: `groovy jenkins.groovy FILE` runs a declarative
// pipeline in the current folder. It knows only the directives and steps that
// our Jenkinsfiles use, and fails on any other. A parameter's value is taken
// from the environment. It exits 1 where the build would not be green.
import org.codehaus.groovy.control.CompilerConfiguration

class StepFailed extends Exception {}

class Jenkins {
    Map env = new HashMap(System.getenv())
    Map params = [:]
    boolean green = true
    boolean stageWanted

    void pipeline(Closure body) { body() }
    void agent(Closure body) { body() }
    void options(Closure body) { body() }
    void parameters(Closure body) { body() }
    void stages(Closure body) { body() }
    void label(String name) { assert name }
    void timeout(Map limit) { assert limit.time > 0 && limit.unit in ['MINUTES', 'HOURS'] }

    void string(Map parameter) { params[parameter.name] = env.get(parameter.name, parameter.defaultValue) }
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

    void sh(String script) {
        def shell = new ProcessBuilder('/bin/sh', '-xec', script).inheritIO()
        env.each { name, value -> shell.environment().put(name, value.toString()) }
        if (shell.start().waitFor() != 0) throw new StepFailed()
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
System.exit(jenkins.green ? 0 : 1)
