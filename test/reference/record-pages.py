# record-pages.py DIR: records a real master's /json and a real driver's Prometheus page. All of it runs on loopback.
# Run it with the Python of the reference's environment, which has pyspark.
import http.client, json, os, re, subprocess, sys, tempfile, time
from urllib.parse import urlsplit

import pyspark

HOME = os.path.dirname(pyspark.__file__)
os.environ.update(SPARK_HOME=HOME, SPARK_LOCAL_IP="127.0.0.1", SPARK_LOCAL_HOSTNAME="localhost",
                  SPARK_SCALA_VERSION="2.13", PYSPARK_PYTHON=sys.executable, TZ="UTC")
out, scratch, children = sys.argv[1], tempfile.TemporaryDirectory(), []


def until(find):
    for _ in range(480):
        if found := find():
            return found
        time.sleep(0.25)
    raise TimeoutError


def java(main, *args):
    log = os.path.join(scratch.name, f"{len(children)}.log")
    children.append(subprocess.Popen(
        ["java", "-XX:TieredStopAtLevel=1", "-Dspark.master.rest.enabled=false", "-cp", f"{HOME}/jars/*",
         f"org.apache.spark.deploy.{main}", *args], stdout=open(log, "w"), stderr=subprocess.STDOUT))
    return children[-1], lambda pattern: until(lambda: re.search(pattern, open(log).read()))[1]


def ask(url, path, method="GET"):
    connection = http.client.HTTPConnection("127.0.0.1", urlsplit(url).port)
    connection.request(method, path)
    response = connection.getresponse()
    return response, response.read().decode()


def save(name, text):
    with open(os.path.join(out, name), "w") as file:
        file.write(text)


try:
    local = ["--host", "localhost", "--port", "0", "--webui-port", "0"]
    _, logged = java("master.Master", *local)
    master, ui = logged(r"(spark://localhost:[1-9]\d*)"), logged(r"started at (http://\S+)")
    state = lambda: json.loads(ask(ui, "/json/")[1])
    workers = [java("worker.Worker", *local, "-c", "2", "-m", "2g", "-d", f"{scratch.name}/w{n}", master)[0] for n in (1, 2)]
    until(lambda: state()["aliveworkers"] == 2)
    workers[1].kill()
    until(lambda: state()["aliveworkers"] == 1)

    # One driver fails, since there is no such class, and one waits for more cores than there are.
    jar = next(f"file://{HOME}/jars/{name}" for name in os.listdir(f"{HOME}/jars") if name.startswith("spark-tags"))
    for cores in ("1", "64"):
        java("Client", "-c", cores, "-m", "512m", "launch", master, jar, "Main")
    until(lambda: state()["completeddrivers"] and state()["activedrivers"])

    conf = pyspark.SparkConf().setMaster(master).set("spark.ui.port", "0").set("spark.executor.heartbeatInterval", "1s")
    pyspark.SparkContext(conf=conf.setAppName("first").set("spark.executor.memory", "8g")).stop()
    context = pyspark.SparkContext(conf=conf.setAppName("etl").set("spark.executor.memory", "1g"))
    context.parallelize(range(100), 2).cache().count()
    time.sleep(3)

    save("master.json", ask(ui, "/json/")[1] + "\n")
    save("prometheus.txt", ask(context.uiWebUrl, "/metrics/executors/prometheus")[1])
    save("executors.json", ask(context.uiWebUrl, "/api/v1/applications/%s/executors" % context.applicationId)[1] + "\n")
    exchanges = []
    for url, paths in (
        (ui, ["/json", "/json/", "/json/cores", "/json/cores/more", "/json/nothing", "/json/7", "/json/clusterutilization"]),
        (context.uiWebUrl, ["/metrics/executors/prometheus", "/metrics/executors/prometheus/", "/metrics/executors", "/api/v1/applications", "/api/v1/%zz"]),
    ):
        for path in paths:
            for method in ("GET", "HEAD", "POST", "PUT", "DELETE", "TRACE", "OPTIONS"):
                response, body = ask(url, path, method)
                exchange = {"method": method, "path": path, "status": response.status}
                exchange |= {name: response.getheader(name) for name in ("content-type", "allow") if response.getheader(name)}
                if url == ui and response.status == 200 and 0 < len(body) < 400:
                    exchange["json"] = json.loads(body)
                exchanges.append(json.dumps(exchange))
    save("exchanges.jsonl", "\n".join(exchanges) + "\n")
    context.stop()
finally:
    for child in reversed(children):
        child.terminate()
        child.wait()
