// Pythia 8 and Rivet in one process, so that no hadron is written as text.
//
//   driver settings                                  list the real-valued settings
//   driver check CARD                                read the card and start Pythia
//   driver generate CARD EVENTS OUTPUT ANALYSIS...   make whole events
//   driver hadronise CARD HEPMC OUTPUT ANALYSIS...   finish the showered events of a HepMC2 file
//
// Lines that start with "prof2-bayes " are read by pythia_driver.py.
#include <cmath>
#include <ctime>
#include <fstream>
#include <iostream>
#include <map>
#include <set>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

#include "HepMC3/ReaderAsciiHepMC2.h"
#include "Pythia8/Pythia.h"
#include "Pythia8Plugins/HepMC3.h"
#include "Pythia8Plugins/PowhegHooks.h"
#include "Rivet/AnalysisHandler.hh"
#include "pythia_strings.h"

namespace {

using Failure = std::runtime_error;
using Words = std::vector<std::string>;

constexpr int SECONDS_BETWEEN_REPORTS = 10;

void warn(const std::string& message) {
  std::cerr << "prof2-bayes warning: " << message << std::endl;
}

void listSettings(Pythia8::Settings& settings) {
  std::cout.precision(17);
  for (const auto& [key, parm] : settings.getParmMap(""))
    std::cout << "prof2-bayes setting: " << parm.name << " "
              << (parm.hasMin ? parm.valMin : -INFINITY) << " "
              << (parm.hasMax ? parm.valMax : INFINITY) << " " << parm.valNow << "\n";
}

// What a card asks for, read apart from Pythia so that the two can be compared.
struct Card {
  std::map<std::string, std::pair<std::string, double>> values;  // the last one of each real setting
  std::set<int> subruns;
};

Card scanCard(const std::string& path, Pythia8::Settings& settings) {
  Card card;
  std::ifstream file(path);
  bool commented = false;
  for (std::string line; std::getline(file, line);) {
    for (char& character : line)
      if (character == '=') character = ' ';
    std::istringstream words(line);
    std::string name;
    double value;
    words >> name;
    if (name.rfind("/*", 0) == 0) commented = true;
    if (name.rfind("*/", 0) == 0) commented = false;
    if (commented || !(words >> value)) continue;
    if (Pythia8::toLower(name) == "main:subrun") card.subruns.insert(value);
    if (settings.isParm(name)) card.values[Pythia8::toLower(name)] = {name, value};
  }
  if (commented) throw Failure("a /* comment is never closed by a line that starts with */");
  return card;
}

// Pythia replaces a value beyond its limits, and both a later Tune: line and init()
// overwrite values, all without stopping.
void requireValues(const Card& card, Pythia8::Settings& settings, const std::string& advice) {
  for (const auto& [key, setting] : card.values) {
    const auto& [name, value] = setting;
    if (std::abs(settings.parm(key) - value) <= 1e-12 * std::abs(value)) continue;
    if (key.rfind("beams:", 0) == 0 && !advice.empty()) continue;  // init() derives these
    std::ostringstream complaint;
    complaint << "the card sets " << name << " to " << value << ", but Pythia would use "
              << settings.parm(key) << advice;
    throw Failure(complaint.str());
  }
}

// Without their hooks and the sum over their samples, these cards run and count jets twice.
void refuseMerging(Pythia8::Settings& settings) {
  for (const char* flag :
       {"JetMatching:merge", "Merging:doKTMerging", "Merging:doMGMerging", "Merging:doUserMerging",
        "Merging:doPTLundMerging", "Merging:doCutBasedMerging", "Merging:doMerging",
        "Merging:doUMEPSTree", "Merging:doUMEPSSubt", "Merging:doNL3Tree", "Merging:doNL3Loop",
        "Merging:doNL3Subt", "Merging:doUNLOPSTree", "Merging:doUNLOPSLoop", "Merging:doUNLOPSSubt",
        "Merging:doUNLOPSSubtNLO"})
    if (settings.isFlag(flag) && settings.flag(flag))
      throw Failure(std::string(flag) +
                    " needs a main program that merges jet samples, such as Pythia's example "
                    "main164: run that with --generator command");
}

// POWHEG's showers start at the kinematic limit, and the hook vetoes what is harder than
// POWHEG's own emission (see "POWHEG Matching" in Pythia's manual).
void addPowhegHook(Pythia8::Pythia& pythia) {
  const bool vetoShowers = pythia.mode("POWHEG:veto") > 0;
  const bool vetoMPI = pythia.mode("POWHEG:MPIveto") > 0;
  if (!vetoShowers && !vetoMPI) return;
  if (pythia.mode("PartonShowers:model") != 1)
    throw Failure("POWHEG's veto is supported for the simple shower only: run your own main "
                  "program with --generator command");
  if (vetoShowers) {
    pythia.readString("SpaceShower:pTmaxMatch = 2");
    pythia.readString("TimeShower:pTmaxMatch = 2");
  }
  if (vetoMPI) pythia.readString("MultipartonInteractions:pTmaxMatch = 2");
  pythia.setUserHooksPtr(std::make_shared<Pythia8::PowhegHooks>());
}

void start(Pythia8::Pythia& pythia, const std::string& path) {
  const Card card = scanCard(path, pythia.settings);
  if (card.subruns.size() > 1)
    throw Failure("the card has several values of Main:subrun: give each subrun its own --card, or "
                  "merge them in your own main program with --generator command");
  // Pythia skips all that follows Main:subrun, the seed included, unless asked for that subrun.
  const bool understood =
      card.subruns.empty() ? pythia.readFile(path) : pythia.readFile(path, *card.subruns.begin());
  requireValues(card, pythia.settings, "");
  if (!understood) throw Failure("Pythia does not understand a setting");
  refuseMerging(pythia.settings);
  addPowhegHook(pythia);

  if (!pythia.init()) throw Failure("Pythia could not start with this card");
  const bool dire = pythia.mode("PartonShowers:model") == 3;
  requireValues(card, pythia.settings,
                dire ? " once started. Set Dire:Tune = 0" : " once started");
  if (pythia.info.tooLowPTmin()) warn("Pythia raised a pTmin that is too low for this value of alpha_s");
}

// Rivet, stopping where it would drop an analysis and go on.
class Analyses {
 public:
  explicit Analyses(const Words& names) {
    for (const auto& name : names)
      if (rivet.addAnalysis(name).analysisNames().size() != ++asked)
        throw Failure("Rivet does not know the analysis " + name);
  }

  void analyse(HepMC3::GenEvent& event) {
    rivet.analyze(event);
    if (++events == 1 && rivet.analysisNames().size() != asked)
      throw Failure("an analysis does not suit these beams");
    // A sign of life, by which a slow run is told from a hung one.
    if (std::time(nullptr) >= lastReport + SECONDS_BETWEEN_REPORTS) {
      lastReport = std::time(nullptr);
      std::cout << events << " events so far" << std::endl;
    }
  }

  void skip() {
    if (++aborted > 100 + events) throw Failure("Pythia aborts most events");
  }

  void write(const std::string& output) {
    if (aborted * 100 > events) warn("Pythia aborted more than 1% of the events");
    std::cout << "Analysed " << events << " events, and Pythia aborted " << aborted << std::endl;
    rivet.finalize();
    rivet.writeData(output);
  }

  long events = 0;

 private:
  Rivet::AnalysisHandler rivet;
  size_t asked = 0;
  long aborted = 0;
  std::time_t lastReport = std::time(nullptr);
};

void generate(Pythia8::Pythia& pythia, long events, Analyses& analyses) {
  Pythia8::Pythia8ToHepMC converter;
  while (analyses.events < events) {
    if (pythia.next()) {
      if (!converter.fillNextEvent(pythia)) throw Failure("an event could not be converted");
      analyses.analyse(converter.event());
    } else if (pythia.info.atEndOfFile()) {
      throw Failure("the input events ran out");
    } else {
      analyses.skip();
    }
  }
}

void hadronise(Pythia8::Pythia& pythia, const std::string& input, Analyses& analyses) {
  HepMC3::ReaderAsciiHepMC2 reader(input);
  reader.set_options({{"particle_flows_are_separated", ""}});
  HepMC3::GenEvent event;
  while (reader.read_event(event) && !reader.failed()) {
    if (strings::hadronise(pythia, event))
      analyses.analyse(event);
    else
      analyses.skip();
  }
}

void run(const Words& words) {
  Pythia8::Pythia pythia(PYTHIA_XMLDOC, false);
  const std::string mode = words.empty() ? "" : words[0];
  if (mode == "settings") return listSettings(pythia.settings);
  if (mode == "check" && words.size() == 2) return start(pythia, words[1]);
  if (words.size() < 5) throw Failure("usage: see the top of pythia_driver.cc");

  start(pythia, words[1]);
  Analyses analyses(Words(words.begin() + 4, words.end()));
  if (mode == "hadronise")
    hadronise(pythia, words[2], analyses);
  else
    generate(pythia, std::stol(words[2]), analyses);
  analyses.write(words[3]);
}

}  // namespace

int main(int argc, char** argv) {
  try {
    run(Words(argv + 1, argv + argc));
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "prof2-bayes error: " << error.what() << std::endl;
    return 1;
  }
}
