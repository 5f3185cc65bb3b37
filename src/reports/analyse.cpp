// From the bytes of a capture to its figures: a survey, names, a replay, the state, and advice.
#include "../capture/names.hpp"
#include "replay.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail::report {
namespace {

void NoteLimits(const Survey& survey, Figures& figures) {
  Vector<String>& notes = figures.notes;
  if (!figures.complete)
    notes.insert(notes.begin(),
                 "the capture has no end: the program crashed, was killed or is still running, or the disk "
                 "was full. The figures are those of its last moment.");
  if (survey.is_cut_short)
    notes.emplace_back(
        "the profile ends early, since there was no room for more of it. Set TMPDIR to a folder with space, "
        "or use StartCapture.");
  if (!figures.profile.has_value()) return;
  const ProfileFigures& profile = *figures.profile;
  if (profile.dropped != 0)
    notes.push_back("there was no memory for " + Counted(profile.dropped, "sample") + ".");
  const auto is_others = [](const GroupFigures& group) {
    return std::string_view(group.name) == kOtherNames;
  };
  if (std::any_of(profile.tags.begin(), profile.tags.end(), is_others) ||
      std::any_of(profile.allocators.begin(), profile.allocators.end(), is_others))
    notes.emplace_back(
        "a program keeps 4,096 names of tags, and as many of allocators. Later ones are summed as (others).");
  const auto& sites = survey.definitions.sites;
  const auto too_deep = std::count_if(sites.begin(), sites.end(), [](const RawSite& site) {
    return site.stack.size() == kMostFrames && BlameFor(site.stack).own.symbol == nullptr;
  });
  if (too_deep != 0)
    notes.push_back(Counted(static_cast<std::uint64_t>(too_deep), "call stack") +
                    " did not reach the game's code within " + Decimal(kMostFrames) +
                    " frames. Those stand under their libraries.");
}

}  // namespace

String Analyse(std::string_view bytes, const Analysis& how, Figures& figures) {
  if (String error = CheckHeader(bytes); !error.empty()) return error;
  const std::string_view records = bytes.substr(capture::kHeader.size());
  how.progress("reading " + InBytes(static_cast<double>(bytes.size())));
  Survey survey(figures.code);
  if (String error = TakeSurvey(records, how, survey); !error.empty()) return error;
  Definitions of_state(figures.code);
  std::string_view state = survey.state;
  for (Record record; TakeRecord(state, record);) of_state.Hear(record);
  figures.program = survey.definitions.TextAt(survey.program[0]);
  figures.command = survey.definitions.TextAt(survey.program[1]);
  figures.date = survey.program[2];
  figures.tracked = (survey.program[4] & capture::kTracked) != 0;
  figures.complete = survey.has_end;
  figures.is_part = !how.from.empty() || !how.to.empty();

  const bool has_profile = (survey.program[4] & capture::kUnasked) == 0 || !survey.state_is_fresh;
  if (has_profile || figures.tracked) {
    figures.code.Name(figures.program, how.more_files, how.patience, [&how](const NamedModule& module) {
      how.progress("naming " + Counted(module.frames.size(), "frame") + " of " +
                   String(module.entry.module.FileName()));
    });
  }
  how.progress("counting");
  Wording wording(figures);
  if (has_profile && !Replay(records, survey, wording, figures)) return Damaged();
  if (!survey.state.empty()) ReadState(survey.state, survey.state_is_fresh, of_state, wording, figures);
  if (of_state.damaged || survey.definitions.damaged) return Damaged();
  if (has_profile) {
    Advise(*figures.profile);
    // Such a site only followed a block through a realloc, and has had its say in the advice.
    std::erase_if(figures.profile->sites, [](const SiteFigures& site) {
      return site.evidence.samples == 0 && site.earlier_freed == 0;
    });
  }
  if (!figures.frames.empty()) NoteMissingNames(figures);
  NoteLimits(survey, figures);
  return {};
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail::report
